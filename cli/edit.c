#include "cli/edit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fill_file(int fd, const char *text, size_t size, const struct stat *old)
{
    for (ssize_t written; size; text += written, size -= written)
        if ((written = write(fd, text, size)) < 0)
            return -errno;
    if (old && geteuid() == 0 && fchown(fd, old->st_uid, old->st_gid) < 0)
        return -errno;
    return fchmod(fd, old ? old->st_mode & ALLPERMS : 0644) < 0 || fsync(fd) < 0 ? -errno : 0;
}

int edit_replace(const char *path, const char *text, size_t size)
{
    char resolved[PATH_MAX], draft[PATH_MAX];
    struct stat old;
    bool exists = realpath(path, resolved) && stat(resolved, &old) == 0;
    const char *target = exists ? resolved : path;
    if (exists && !S_ISREG(old.st_mode))
        return -EINVAL;
    if (exists && access(target, W_OK) < 0)
        return -errno;
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", target) >= (int)sizeof draft)
        return -ENAMETOOLONG;
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = fill_file(fd, text, size, exists ? &old : NULL);
    close(fd);
    if (result == 0 && rename(draft, target) < 0)
        result = -errno;
    if (result < 0)
        unlink(draft);
    return result;
}

/* Returns the number of lines left out, or -errno. */
static int copy_unmarked(const char *path, const char *mark, FILE *out)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return errno == ENOENT ? 0 : -errno;
    char *line = NULL;
    size_t room = 0;
    int marked = 0;
    for (ssize_t length; (length = getline(&line, &room, in)) > 0;) {
        const char *at = strstr(line, mark);
        if (at && strchr("\r\n", at[strlen(mark)]))
            marked++;
        else
            fwrite(line, 1, length, out);
    }
    int result = feof(in) ? marked : -errno;
    free(line);
    fclose(in);
    return result;
}

int edit_marked_line(const char *path, const char *mark, const char *line)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return -errno;
    int result = copy_unmarked(path, mark, out);
    if (line && fflush(out) == 0)
        fprintf(out, "%s%s %s\n", size && text[size - 1] != '\n' ? "\n" : "", line, mark);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        result = -ENOMEM;
    if (result > 0 || (result == 0 && line))
        result = edit_replace(path, text, size);
    free(text);
    return result;
}
