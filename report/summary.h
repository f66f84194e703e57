/* The text that 'regul run' prints when the program has ended. Every line fits 80 columns. */
#ifndef REGUL_REPORT_SUMMARY_H
#define REGUL_REPORT_SUMMARY_H

#include <stdio.h>

#include "report/totals.h"

/* For each enum regul_way, words that lead into the reason, such as "carry: "; and those of each reason. */
extern const char *const regul_way_words[REGUL_WAY_COUNT];
extern const char *const regul_reason_words[REGUL_WHY_COUNT];

/* Prints the worst regions, a count of the rest, and the processes' notes. */
void regul_summary_regions(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns);

/* Prints "regul: " and a sentence, made printable and broken at spaces. */
void regul_summary_say(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
