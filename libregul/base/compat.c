#include "libregul/base/compat.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>

static bool visit_listed(int first, void (*visit)(int fd, void *context), void *context)
{
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    _Alignas(struct dirent64) char entries[2048];
    long size;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (entry->d_name[0] != '.' && fd >= first && fd != folder)
                visit(fd, context);
            at += entry->d_reclen;
        }
    close(folder);
    return size == 0;
}

void regul_each_descriptor(int first, void (*visit)(int fd, void *context), void *context)
{
    if (visit_listed(first, visit, context))
        return;
    for (int fd = first, limit = getdtablesize(); fd < limit; fd++) /* no /proc, or no free descriptor */
        if (fcntl(fd, F_GETFD) >= 0)
            visit(fd, context);
}

static void close_one(int fd, void *context)
{
    (void)context;
    close(fd);
}

void regul_close_from(int first)
{
    regul_each_descriptor(first, close_one, NULL);
}
