/* Formats the profiles that 'regul mem' writes. A missing or invalid field counts as 0 or as empty. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "report/run/memory_profiles.h"

#define REGUL_MEMORY_TEXT_ROWS 10

/* Lays a list of profiles out as tables of printable text, with no more rows or regions than given. Each has
 * a "title", "notes", "columns" and "rows". The last "texts" columns hold words, and the others numbers. */
json_t *regul_memory_tables(const json_t *profiles, size_t most_rows);

/* Prints those tables in 80 columns. */
void regul_memory_print(FILE *out, const json_t *profiles, size_t most_rows);
