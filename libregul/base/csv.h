/* Writes text to a CSV file safely. */
#ifndef REGUL_BASE_CSV_H
#define REGUL_BASE_CSV_H

#include <stdio.h>

/* Writes a quoted cell that no spreadsheet takes for a formula. The caller must be the stream's only user. */
void regul_csv_put_text(FILE *csv, const char *text);

#endif
