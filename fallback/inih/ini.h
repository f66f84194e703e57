/* Stands in for Debian's build of inih, as far as libregul/config/ini.c uses it, so that every build reads
 * regul.conf. The tests of that file also run against this one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INI_BLANKS " \t\n\v\f\r"

static int ini_max_line;
static bool ini_allow_multiline; /* a line is never continued, whatever this says */
static const char *ini_inline_comment_prefixes;

static char *ini_trim(char *text)
{
    text += strspn(text, INI_BLANKS);
    for (size_t length = strlen(text); length && strchr(INI_BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A comment begins at the start of a line, or after a blank. */
static char *ini_without_comment(char *line)
{
    for (char *at = line; *(at += strcspn(at, ini_inline_comment_prefixes)); at++)
        if (at == line || strchr(INI_BLANKS, at[-1])) {
            *at = '\0';
            break;
        }
    return ini_trim(line);
}

/* Returns 0, or the number of the first line that is neither a heading nor a pair. */
static int ini_parse_stream(char *(*read)(char *line, int size, void *stream), void *stream,
                            int (*take)(void *user, const char *section, const char *key, const char *value),
                            void *user)
{
    char section[64] = "", *buffer = malloc(ini_max_line);
    int first_mistake = buffer ? 0 : 1;
    for (int number = 1; buffer && read(buffer, ini_max_line, stream); number++) {
        char *line = ini_without_comment(buffer), *mark = strpbrk(line, *line == '[' ? "]" : "=:");
        if (mark && *line == '[') {
            snprintf(section, sizeof section, "%.*s", (int)(mark - line - 1), line + 1);
        } else if (mark) {
            *mark = '\0';
            take(user, section, ini_trim(line), ini_trim(mark + 1));
        } else if (*line && !first_mistake) {
            first_mistake = number;
        }
    }
    free(buffer);
    return first_mistake;
}
