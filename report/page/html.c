#include "report/page/html.h"

#include <string.h>

#include "report/output/document.h"

extern const char page_html[], page_css[], page_js[]; /* from page.S */

/* Copies the template up to its next placeholder, an "@", and returns what follows that. */
static const char *write_until_placeholder(FILE *out, const char *template)
{
    const char *placeholder = strchr(template, '@');
    fwrite(template, 1, placeholder - template, out);
    return placeholder + 1;
}

void html_write(FILE *out, const char *css, const char *script, const json_t *data, int digits)
{
    const char *rest = write_until_placeholder(out, page_html);
    fprintf(out, "%s%s", page_css, css);
    rest = write_until_placeholder(out, rest);
    document_write(out, data, digits);
    rest = write_until_placeholder(out, rest);
    fprintf(out, "%s%s%s", page_js, script, rest);
}
