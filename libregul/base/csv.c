#include "libregul/base/csv.h"

#include <stdbool.h>
#include <string.h>

/* A spreadsheet takes a cell for text if it begins with an apostrophe. One that splits at semicolons would
 * start a cell after each of those, whatever the quotes. */
void regul_csv_put_text(FILE *csv, const char *text)
{
    bool cell_starts = true;
    fputc_unlocked('"', csv);
    for (; *text; text++) {
        if (cell_starts && strchr("=+-@", *text))
            fputc_unlocked('\'', csv);
        if (*text == '"')
            fputc_unlocked('"', csv);
        fputc_unlocked(*text, csv);
        cell_starts = *text == ';' || (cell_starts && (*text == ' ' || *text == '"'));
    }
    fputc_unlocked('"', csv);
}
