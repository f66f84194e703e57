/* Why a parallel region does not scale. */
#pragma once

#include "report/analysis/losses.h"
#include "report/run/text.h"

struct diagnosis {
    const char *cause; /* NULL if little is lost */
    struct text evidence;
    const char *advice;
    double severity_ns;
    bool predicted;   /* the severity was not measured on most of the calls, or rests on a counter */
    double slowed_ns; /* the work that it would not have needed on one core */
    uint32_t thread;  /* the thread to look at, or CUBE_NONE */
};

struct diagnosis causes_diagnose(const struct cube *cube, const struct region_sums *sums,
                                 const struct region_facts *facts);
