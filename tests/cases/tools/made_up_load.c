/* A library to preload. It redirects open() of /proc/stat and /proc/loadavg to the files of those names in
 * the folder $MADE_UP_LOAD, so that regul does not see the machine's real load. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int open(const char *path, int flags, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    char other[PATH_MAX];
    const char *folder = getenv("MADE_UP_LOAD");
    if (folder && (strcmp(path, "/proc/stat") == 0 || strcmp(path, "/proc/loadavg") == 0)) {
        snprintf(other, sizeof other, "%s%s", folder, strrchr(path, '/'));
        path = other;
    }
    return openat(AT_FDCWD, path, flags, mode);
}
