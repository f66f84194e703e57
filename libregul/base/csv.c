#include "libregul/base/csv.h"

#include <stdbool.h>
#include <string.h>

/* A leading apostrophe makes a spreadsheet treat a cell as text. Some spreadsheets split at semicolons even
 * within quotes, so what follows a semicolon needs one too. */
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
