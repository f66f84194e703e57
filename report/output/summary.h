/* The text that 'regul run' prints when the program has ended. Every line fits 80 columns. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "report/run/totals.h"

/* Prints the worst regions, the rest by their reasons, and the processes' notes. */
void regul_summary_regions(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns);

/* Returns the same as JSON, with every region and the estimated savings. */
json_t *regul_summary_json(const struct regul_totals *totals, int64_t elapsed_ns);

/* Prints "regul: " and a sentence, made printable and broken at spaces. */
void regul_summary_say(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
