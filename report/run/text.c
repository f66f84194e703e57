#include "report/run/text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

struct text text_format(const char *format, ...)
{
    struct text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    regul_printable(result.text);
    return result;
}

bool text_begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

struct text text_time(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds != 0 && fabs(seconds) < 0.9995 && unit + 1 < REGUL_COUNT(units); unit++)
        seconds *= 1000;
    int decimals = seconds == 0 || fabs(seconds) >= 99.95 ? 0 : fabs(seconds) >= 9.995 ? 1 : 2;
    return text_format("%.*f %s", decimals, seconds, units[unit]);
}

struct text text_percent(double part, double whole)
{
    return text_format("%.0f%%", whole > 0 ? 100 * part / whole : 0);
}

struct text text_count(size_t count, const char *one, const char *several)
{
    return text_format("%zu %s", count, count == 1 ? one : several);
}

static bool inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

int text_characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += !inside_character(*text);
    return count;
}

const char *text_skip(const char *text, int count)
{
    while (*text && (inside_character(*text) || count-- > 0))
        text++;
    return text;
}

/* Widths are counted in bytes. That is safe, since UTF-8 text never has more columns than bytes. */
static int fitting(const char *text, int width)
{
    int length = (int)strnlen(text, width);
    while (length > 0 && inside_character(text[length]))
        length--;
    return length;
}

struct text text_shorten(const char *text, int width)
{
    size_t length = strlen(text);
    if (length <= (size_t)width)
        return text_format("%s", text);
    int kept = MAX(width - 3, 2), head = fitting(text, kept / 2);
    const char *tail = text + length - MIN(length, (size_t)(kept - head));
    while (inside_character(*tail))
        tail++;
    return text_format("%.*s...%s", head, text, tail);
}

struct text text_place(const json_t *place, int width)
{
    struct text where = {""};
    int line = (int)number_in(place, "line");
    if (line && *text_in(place, "file"))
        where =
            text_format(" at %s:%d", text_shorten(basename(text_in(place, "file")), width / 3).text, line);
    return text_format("%s%s", text_shorten(text_in(place, "name"), width - (int)strlen(where.text)).text,
                       where.text);
}

void text_wrap(FILE *out, const char *first_margin, const char *margin, const char *text)
{
    for (const char *before = first_margin; *text; before = margin) {
        int length = MAX(fitting(text, TEXT_WIDTH - (int)strlen(before)), 1);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        if (space && space > text)
            length = (int)(space - text);
        fprintf(out, "%s%s\n", before, text_format("%.*s", length, text).text);
        text += length + strspn(text + length, " ");
    }
}
