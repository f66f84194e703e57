#include "libregul/base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int copy_permissions(int fd, const char *target)
{
    struct stat old;
    if (stat(target, &old) < 0) {
        mode_t mask = umask(0);
        umask(mask);
        fchmod(fd, 0666 & ~mask);
        return 0;
    }
    if (access(target, W_OK) < 0)
        return -errno;
    if (geteuid() == 0 && fchown(fd, old.st_uid, old.st_gid) < 0)
        return -errno;
    fchmod(fd, old.st_mode & ALLPERMS);
    return 0;
}

/* Resolves path to target, and creates a temporary file beside that. Returns its descriptor or -errno. */
static int open_temporary(const char *path, char target[static PATH_MAX], char temporary[static PATH_MAX])
{
    if (!realpath(path, target)) {
        int error = errno;
        struct stat link;
        if (lstat(path, &link) == 0) /* a dangling link, perhaps to a disk that is not mounted */
            return -error;
        snprintf(target, PATH_MAX, "%s", path);
    }
    if (snprintf(temporary, PATH_MAX, "%s.XXXXXX", target) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = mkostemp(temporary, O_CLOEXEC), result = fd < 0 ? -errno : copy_permissions(fd, target);
    if (result < 0 && fd >= 0) {
        close(fd);
        unlink(temporary);
    }
    return result < 0 ? result : fd;
}

int regul_can_replace(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return -EISDIR;
    if (!*path || is_special(path))
        return access(path, W_OK) < 0 ? -errno : 0;
    char target[PATH_MAX], temporary[PATH_MAX];
    int fd = open_temporary(path, target, temporary);
    if (fd < 0)
        return fd;
    close(fd);
    unlink(temporary);
    return 0;
}

static int write_and_close(int fd, const char *bytes, size_t size)
{
    ssize_t written = 0;
    while (size && (written = write(fd, bytes, size)) >= 0)
        bytes += written, size -= written;
    int result = written < 0 || (fsync(fd) < 0 && errno != EINVAL) ? -errno : 0;
    return close(fd) < 0 && result == 0 ? -errno : result;
}

int regul_replace_file(const char *path, const char *bytes, size_t size)
{
    if (is_special(path)) {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        return fd < 0 ? -errno : write_and_close(fd, bytes, size);
    }
    sigset_t all, before; /* so that Ctrl-C leaves no temporary file behind */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    char target[PATH_MAX], temporary[PATH_MAX];
    int result = open_temporary(path, target, temporary);
    if (result >= 0) {
        result = write_and_close(result, bytes, size);
        if (result == 0 && rename(temporary, target) < 0)
            result = -errno;
        if (result < 0)
            unlink(temporary);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

int regul_replace_text(const char *path, const char *text)
{
    char *line;
    int size = asprintf(&line, "%s\n", text);
    if (size < 0)
        return -ENOMEM;
    int result = regul_replace_file(path, line, size);
    free(line);
    return result;
}
