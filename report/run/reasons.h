/* The words and the JSON names for how a region ran, and why. */
#ifndef REGUL_REPORT_RUN_REASONS_H
#define REGUL_REPORT_RUN_REASONS_H

#include "report/run/totals.h"

/* Released in JSON. */
extern const char *const regul_way_names[REGUL_WAY_COUNT];

/* Words that lead into the reason, such as "carry: ". */
extern const char *const regul_way_words[REGUL_WAY_COUNT];

struct regul_reason_text {
    const char *name;   /* released in JSON */
    const char *words;  /* for a table's column */
    const char *clause; /* completes "nothing was gained: ..." where the reason holds for most of the time */
};

extern const struct regul_reason_text regul_reasons[REGUL_WHY_COUNT];

/* A region's reason. For one without a verdict, it says what stood in the way. */
const struct regul_reason_text *regul_reason_of(const struct regul_region_total *total);

/* Completes "Not carried, because ...". Returns NULL if nothing stood in the way of carry, or if it was never
 * in question. */
const char *regul_why_not_carried(const struct regul_region_total *total);

#endif
