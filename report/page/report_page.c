/* The page of 'regul report --html'. */
#include "report/output/document.h"
#include "report/output/memory_tables.h"
#include "report/page/html.h"

#define PAGE_DIGITS 6
#define MEMORY_ROWS 50

extern const char report_css[], report_js[]; /* from page.S */

void document_write_page(FILE *out, const json_t *report)
{
    json_t *shown = json_copy((json_t *)report);
    json_object_set_new(shown, "memory", regul_memory_tables(json_object_get(report, "memory"), MEMORY_ROWS));
    html_write(out, report_css, report_js, shown, PAGE_DIGITS);
    json_decref(shown);
}
