#include "cli/switch/words.h"

#include <string.h>

#define SEPARATORS " \t\r\n;"

const char *words_escape_single(char quoted[WORDS_QUOTED_BYTES], const char *path)
{
    char *end = quoted;
    for (; *path; path++)
        end = *path == '\'' ? mempcpy(end, "'\\''", 4) : mempcpy(end, path, 1);
    *end = '\0';
    return quoted;
}

const char *words_escape_double(char quoted[WORDS_QUOTED_BYTES], const char *path)
{
    char *end = quoted;
    for (; *path; path++) {
        if (strchr("\"\\", *path))
            *end++ = '\\';
        *end++ = *path;
    }
    *end = '\0';
    return quoted;
}

char *words_next(char **cursor)
{
    char *word = *cursor + strspn(*cursor, SEPARATORS), *in = word, *out = word, quote = 0;
    if (!*word || *word == '#')
        return NULL;
    for (; *in && (quote || !strchr(SEPARATORS, *in)); in++) {
        if (*in == '\\' && in[1] && (!quote || (quote == '"' && strchr("\"\\`$", in[1]))))
            *out++ = *++in;
        else if (*in == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *in))
            quote = *in;
        else
            *out++ = *in;
    }
    *cursor = in + (*in != '\0');
    *out = '\0';
    return word;
}
