/* Estimates from the regions' trials how much time regul saved in a whole run, and which fixed number of
 * threads would be best without regul. */
#pragma once

#include "libregul/config/settings.h"
#include "libregul/store/region_stats.h"

/* It is empty when zeroed. */
struct regul_estimate {
    double saved_ns; /* negative if regul cost time */
    int64_t unknown_ns[REGUL_UNKNOWN_COUNT];
    bool predicted; /* some of the saving rests on the counter model */
    struct {
        double saved_ns; /* against the default */
        bool tried;
    } threads[REGUL_MAX_CORES + 1];
};

void regul_estimate_add(struct regul_estimate *estimate, const struct regul_region_stats *entry);

/* The number of threads that saves the most, or 0 if no number that was tried saves over least_ns. */
int regul_estimate_best_threads(const struct regul_estimate *estimate, double least_ns);
