/* The text and the JSON names for how a region ran, and why. */
#pragma once

#include "report/run/totals.h"

/* These are stored and shown in JSON, so they must not change. */
extern const char *const regul_way_names[REGUL_WAY_COUNT];

/* The prefix of the reason in a table, such as "carry: ". */
extern const char *const regul_way_prefixes[REGUL_WAY_COUNT];

struct regul_reason_text {
    const char *name;   /* in JSON; it must not change */
    const char *label;  /* for a table's column */
    const char *clause; /* completes "nothing was gained: ..." where the reason holds for most of the time */
};

extern const struct regul_reason_text regul_reasons[REGUL_WHY_COUNT];

/* Returns a region's reason. For a region that had no trial, the text says why it had none. */
const struct regul_reason_text *regul_reason_of(const struct regul_region_total *total);

/* Completes "Not carried, because ...". Returns NULL if nothing prevented carry, or if regul was not going to
 * carry the region anyway. */
const char *regul_why_not_carried(const struct regul_region_total *total);
