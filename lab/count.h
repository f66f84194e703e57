/* What was counted in some span of time, and the words for it. Pure. */
#ifndef REGUL_LAB_COUNT_H
#define REGUL_LAB_COUNT_H

#include "lab/event.h"
#include "libregul/counters/kernel_event.h"

/* Where events outnumber the counters, the kernel lets them take turns. Counts can be added up, over time and
 * over threads, and start zeroed. */
struct lab_count {
    double events;                 /* scaled for the turns that were missed, but for unseen_ns */
    double enabled_ns, running_ns; /* that it should have counted, and that it did */
    double unseen_ns;              /* of enabled_ns: spans in which it had no turn at all */
};

struct lab_count lab_count_between(const struct regul_kernel_reading *start,
                                   const struct regul_kernel_reading *end);

void lab_count_add(struct lab_count *sum, const struct lab_count *count);

/* The best guess at the events, or NAN if the event never had a counter. */
double lab_count_value(const struct lab_count *count);

static inline bool lab_count_scaled(const struct lab_count *count)
{
    return count->running_ns < count->enabled_ns;
}

static inline double lab_count_running_percent(const struct lab_count *count)
{
    return lab_count_scaled(count) ? 100 * count->running_ns / count->enabled_ns : 100;
}

/* A rate is shown as so many of these: per_second / divisor, and then the words. */
struct lab_scale {
    double divisor;
    const char *words;
};

struct lab_scale lab_scale_for(double per_second, enum lab_unit unit);

struct lab_rate_text {
    char text[32];
};

/* Such as "12.3 k/s", "0.98 CPUs" or "21.0 GB/s", and "-" for NAN. */
struct lab_rate_text lab_rate_text(double per_second, enum lab_unit unit);

#endif
