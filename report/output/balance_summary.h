/* The part of a run's summary that says what MPI ranks lent each other, or what kept them from it. */
#pragma once

#include <jansson.h>

#include "report/run/text.h"
#include "report/run/totals.h"

/* These are empty if there is nothing to say. */
struct text balance_summary_text(const struct regul_totals *totals, int64_t elapsed_ns);
struct text balance_summary_advice(const struct regul_totals *totals, int64_t elapsed_ns);

/* Returns the "balance" that docs/running.md describes, or JSON's null if no rank was balanced. */
json_t *balance_summary_json(const struct regul_totals *totals, int64_t elapsed_ns);
