#include "libregul/config/ini.h"

#include <errno.h>
#include <ini.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libregul/base/util.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define NAME_BYTES 64

struct reading {
    const char *path;
    const char *rest; /* the text that inih has not seen yet */
    int line;
    int mistake_line; /* the first, or 0 */
    regul_ini_handler *handle;
    void *context;
    char *error;
    size_t error_size;
    void (*report)(const char *problem); /* NULL if only the first mistake is wanted */
};

static void note_mistake(struct reading *reading, int line, const char *subject, const char *problem)
{
    if (!reading->report && reading->mistake_line && reading->mistake_line <= line)
        return;
    reading->mistake_line = line;
    snprintf(reading->error, reading->error_size, "%s:%d: %s%s", reading->path, line, subject, problem);
    if (reading->report)
        reading->report(reading->error);
}

/* Text pasted from a web page often has these in place of spaces. */
static void replace_no_break_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, NO_BREAK_SPACE));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
}

/* Gives inih one line at a time, which also tells the handler its line's number. */
static char *next_line(char *line, int size, void *stream)
{
    struct reading *reading = stream;
    if (!*reading->rest)
        return NULL;
    const char *start = reading->rest;
    size_t length = strcspn(start, "\r\n");
    const char *end = start + length;
    reading->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    reading->line++;
    if (length > REGUL_INI_MAX_LINE_BYTES) {
        note_mistake(reading, reading->line, "", "the line is longer than 4096 bytes");
        length = 0;
    }
    snprintf(line, size, "%.*s\n", (int)length, start);
    replace_no_break_spaces(line);
    return line;
}

/* tolower would follow the locale of the program that the library lives in. */
static void normalise(char name[NAME_BYTES], const char *text)
{
    static const char gaps[] = " \t_";
    size_t length = 0;
    for (text += strspn(text, " \t"); text[strspn(text, " \t")] && length + 1 < NAME_BYTES;) {
        size_t gap = strspn(text, gaps);
        name[length++] = gap ? '-' : *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
        text += MAX(gap, 1);
    }
    name[length] = '\0';
}

static int take_pair(void *stream, const char *raw_section, const char *raw_key, const char *raw_value)
{
    struct reading *reading = stream;
    char section[NAME_BYTES], key[NAME_BYTES], value[REGUL_INI_MAX_LINE_BYTES + 1];
    normalise(section, raw_section);
    normalise(key, raw_key);
    int length = (int)strlen(raw_value);
    int quoted = length >= 2 && strchr("\"'", raw_value[0]) && raw_value[length - 1] == raw_value[0];
    snprintf(value, sizeof value, "%.*s", length - 2 * quoted, raw_value + quoted);

    bool unclosed = length && strchr("\"'", raw_value[0]) && !strchr(raw_value + 1, raw_value[0]);
    const char *problem = unclosed ? "the quote is not closed; ' ;' and ' #' start a comment even inside one"
                                   : reading->handle(reading->context, section, key, value);
    if (problem) {
        char subject[128];
        snprintf(subject, sizeof subject, "'%.40s = %.60s': ", raw_key, raw_value);
        note_mistake(reading, reading->line, subject, problem);
    }
    return 1;
}

static int parse(struct reading *reading, const char *text, size_t length)
{
    if (memchr(text, '\0', length)) {
        snprintf(reading->error, reading->error_size, "%s is not plain text: save it as UTF-8, not UTF-16",
                 reading->path);
        return -EINVAL;
    }
    size_t mark = strlen(BYTE_ORDER_MARK);
    reading->rest = text + (strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
    ini_max_line = REGUL_INI_MAX_LINE_BYTES + 3;
    ini_allow_multiline = false; /* an indented line does not continue the one before */
    ini_inline_comment_prefixes = ";#";
    int line = ini_parse_stream(next_line, reading, take_pair, reading);
    if (line > 0)
        note_mistake(reading, line, "", "expected '[section]' or 'name = value'");
    return reading->mistake_line ? -EINVAL : 0;
}

static int cannot_read(const struct reading *reading, int code)
{
    snprintf(reading->error, reading->error_size, "cannot read %s: %s", reading->path, strerror(code));
    return -code;
}

static int read_and_parse(struct reading *reading)
{
    const char *path = reading->path;
    struct stat status;
    if (stat(path, &status) < 0)
        return cannot_read(reading, errno == ENOTDIR ? ENOENT : errno);
    if (status.st_size > REGUL_INI_MAX_FILE_BYTES)
        return cannot_read(reading, EFBIG);
    size_t room = S_ISREG(status.st_mode) ? status.st_size + 1 : REGUL_INI_MAX_FILE_BYTES;
    char *text = malloc(room);
    if (!text)
        return cannot_read(reading, ENOMEM);
    ssize_t length = S_ISDIR(status.st_mode) ? -EISDIR : regul_read_file(path, text, room);
    int result = length < 0 ? cannot_read(reading, (int)-length) : parse(reading, text, length);
    free(text);
    return result;
}

int regul_ini_read(const char *path, regul_ini_handler *handle, void *context, char *error, size_t size)
{
    return read_and_parse(&(struct reading){
        .path = path, .handle = handle, .context = context, .error = error, .error_size = size});
}

void regul_ini_review(const char *path, regul_ini_handler *handle, void (*report)(const char *problem))
{
    char problem[2048];
    read_and_parse(&(struct reading){
        .path = path, .handle = handle, .error = problem, .error_size = sizeof problem, .report = report});
}
