/* Compares two reports region by region, and likewise their MPI calls and serial code. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

json_t *diff_make(const json_t *before, const json_t *after);

/* The text fits one screen unless all is true. */
void diff_write_text(FILE *out, const json_t *diff, bool all);
