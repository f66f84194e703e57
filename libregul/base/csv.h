/* Writes text to a CSV file safely. */
#pragma once

#include <stdio.h>

/* Writes a quoted cell that no spreadsheet takes for a formula. The caller must be the stream's only user. */
void regul_csv_put_text(FILE *csv, const char *text);
