#include "cli/top/page.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

int top_cut(char *text, int columns)
{
    regul_printable(text);
    mbstate_t state = {0};
    for (size_t length; *text; text += length) {
        wchar_t character = L'?';
        length = mbrtowc(&character, text, strlen(text), &state);
        if (length > MB_CUR_MAX) { /* the locale has no such character */
            *text = '?';
            length = 1;
            state = (mbstate_t){0};
        }
        int width = MAX(wcwidth(character), 0);
        if (width > columns) {
            *text = '\0';
            break;
        }
        columns -= width;
    }
    return columns;
}

struct top_line *top_print(struct top_page *page, const char *format, ...)
{
    if (page->count == page->capacity) {
        page->capacity = 2 * page->capacity + 64;
        page->lines = reallocarray(page->lines, page->capacity, sizeof *page->lines);
        if (!page->lines)
            abort();
    }
    struct top_line *line = &page->lines[page->count++];
    *line = (struct top_line){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text, sizeof line->text, format, arguments);
    va_end(arguments);
    top_cut(line->text, page->columns);
    return line;
}
