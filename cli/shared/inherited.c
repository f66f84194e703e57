#include "cli/shared/inherited.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/shared/held_preload.h"

#define MAX_DESCRIPTORS (1 << 20) /* the default of fs.nr_open */

static unsigned char open_at_start[MAX_DESCRIPTORS / CHAR_BIT];
static int highest;

static void note_descriptor(const char *name, long own)
{
    int fd = 0;
    for (; *name >= '0' && *name <= '9' && fd < MAX_DESCRIPTORS; name++)
        fd = 10 * fd + (*name - '0');
    if (fd == own || fd >= MAX_DESCRIPTORS)
        return;
    open_at_start[fd / CHAR_BIT] |= 1U << fd % CHAR_BIT;
    highest = fd > highest ? fd : highest;
}

/* libc's functions for folders would allocate, and a preloaded library may have replaced open and malloc. */
static void note_descriptors(void)
{
    _Alignas(struct dirent64) char entries[4096];
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (const char *at = entries; at < entries + size; at += ((const struct dirent64 *)at)->d_reclen)
            note_descriptor(((const struct dirent64 *)at)->d_name, folder);
    syscall(SYS_close, folder);
}

static void before_libraries(int argc, char **argv, char **environment)
{
    (void)argc;
    held_preload_start(argv, environment);
    note_descriptors();
}

/* The loader calls a program's functions in this section before the constructors of its libraries. */
__attribute__((used, section(".preinit_array"))) static __typeof__(before_libraries) *const first_call =
    before_libraries;

/* A descriptor with FD_CLOEXEC cannot have come through exec, so its number has been used again. */
void inherited_close_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd <= highest; fd++)
        if (open_at_start[fd / CHAR_BIT] >> fd % CHAR_BIT & 1 && fcntl(fd, F_GETFD) == 0)
            close(fd);
}
