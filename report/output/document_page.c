#include <string.h>

#include "report/analysis/memory_view.h"
#include "report/output/document.h"

#define PAGE_DIGITS 6
#define MEMORY_ROWS 50

extern const char report_html[], report_css[], report_js[]; /* from page.S */

/* Copies the template up to its next "@" and returns what follows that. */
static const char *write_until_gap(FILE *out, const char *template)
{
    const char *gap = strchr(template, '@');
    fwrite(template, 1, gap - template, out);
    return gap + 1;
}

void document_write_page(FILE *out, const json_t *report)
{
    const char *rest = write_until_gap(out, report_html);
    fputs(report_css, out);
    rest = write_until_gap(out, rest);
    json_t *shown = json_copy((json_t *)report);
    json_object_set_new(shown, "memory", regul_memory_tables(json_object_get(report, "memory"), MEMORY_ROWS));
    document_write(out, shown, PAGE_DIGITS);
    json_decref(shown);
    rest = write_until_gap(out, rest);
    fputs(report_js, out);
    fputs(rest, out);
}
