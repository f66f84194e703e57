#include "libregul/base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *regul_message_prefix = "regul";
void (*regul_message_writer)(const char *line, size_t length);

/* Returns the length of the printable UTF-8 character at text, or 0. */
static int printable_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    int length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    unsigned code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    static const unsigned lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    int surrogate = code >= 0xd800 && code <= 0xdfff;
    int reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < lowest[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

char *regul_printable(char *text)
{
    for (char *at = text; *at;) {
        int length = printable_length((const unsigned char *)at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return text;
}

static struct stat pinned_output;
static bool pinned;

void regul_message_pin_output(void)
{
    int saved_errno = errno;
    fstat(STDERR_FILENO, &pinned_output);
    pinned = true;
    errno = saved_errno;
}

static bool may_write(void)
{
    struct stat now;
    return !pinned || (fstat(STDERR_FILENO, &now) == 0 && now.st_dev == pinned_output.st_dev &&
                       now.st_ino == pinned_output.st_ino);
}

void regul_message(const char *format, ...)
{
    int saved_errno = errno;
    char line[2048];
    int start = snprintf(line, sizeof line, "%s: ", regul_message_prefix);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + start, sizeof line - start, format, arguments);
    va_end(arguments);
    size_t length = strlen(regul_printable(line));
    line[length++] = '\n';
    if (regul_message_writer)
        regul_message_writer(line, length);
    else
        while (may_write() && write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
            continue;
    errno = saved_errno;
}
