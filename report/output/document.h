/* The report as the JSON that docs/reports.md describes. The text, the page and the diff are made from it. */
#pragma once

#include <stdio.h>

#include "report/analysis/analysis.h"

#define DOCUMENT_DIGITS 12

/* with_values adds each thread's figures, which only scripts and the page need. */
json_t *document_make(const struct analysis *analysis, bool with_values);

/* Lays the ranks, or else the threads, on a grid, with the last axis varying fastest. Returns false, after a
 * message, if it has too few places. */
bool document_set_grid(json_t *report, const int sizes[CUBE_AXES]);

/* Writes JSON as one line of ASCII, which is safe on a terminal and inside a script element. */
void document_write(FILE *out, const json_t *document, int digits);

/* The text fits one screen unless all is true. */
void document_write_text(FILE *out, const json_t *report, bool all);

void document_write_page(FILE *out, const json_t *report);
