#include "report/run/words.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

struct words words_format(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    regul_printable(words.text);
    return words;
}

struct words words_time(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds != 0 && fabs(seconds) < 0.9995 && unit + 1 < REGUL_COUNT(units); unit++)
        seconds *= 1000;
    int decimals = seconds == 0 || fabs(seconds) >= 99.95 ? 0 : fabs(seconds) >= 9.995 ? 1 : 2;
    return words_format("%.*f %s", decimals, seconds, units[unit]);
}

struct words words_percent(double part, double whole)
{
    return words_format("%.0f%%", whole > 0 ? 100 * part / whole : 0);
}

struct words words_count(long long count, const char *one, const char *several)
{
    return words_format("%lld %s", count, count == 1 ? one : several);
}

struct words words_thread(const struct cube *cube, uint32_t thread)
{
    const struct process *process = &cube->processes.at[cube->threads.at[thread].process];
    struct words name =
        process->mpi ? words_format("rank %d", process->rank) : words_shorten(process->name, 30);
    if (cube->processes.count == 1)
        return words_format("thread %u", thread);
    return process->thread_count == 1
               ? name
               : words_format("%s, thread %u", name.text, thread - process->first_thread);
}

/* Widths are counted in bytes, of which no text has fewer than it has columns. */
static bool inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static int fitting(const char *text, int width)
{
    int length = (int)strnlen(text, width);
    while (length > 0 && inside_character(text[length]))
        length--;
    return length;
}

struct words words_shorten(const char *text, int width)
{
    size_t length = strlen(text);
    if (length <= (size_t)width)
        return words_format("%s", text);
    int kept = MAX(width - 3, 2), head = fitting(text, kept / 2);
    const char *tail = text + length - MIN(length, (size_t)(kept - head));
    while (inside_character(*tail))
        tail++;
    return words_format("%.*s...%s", head, text, tail);
}

struct words words_place(const json_t *place, int width)
{
    struct words where = {""};
    int line = (int)number_in(place, "line");
    if (line && *text_in(place, "file"))
        where =
            words_format(" at %s:%d", words_shorten(basename(text_in(place, "file")), width / 3).text, line);
    return words_format("%s%s", words_shorten(text_in(place, "name"), width - (int)strlen(where.text)).text,
                        where.text);
}

void words_wrap(FILE *out, const char *first_margin, const char *margin, const char *text)
{
    for (const char *before = first_margin; *text; before = margin) {
        int length = MAX(fitting(text, WORDS_WIDTH - (int)strlen(before)), 1);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        if (space && space > text)
            length = (int)(space - text);
        fprintf(out, "%s%s\n", before, words_format("%.*s", length, text).text);
        text += length + strspn(text + length, " ");
    }
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_t *json_printable(const char *text)
{
    char *copy = heap_printable(text);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}
