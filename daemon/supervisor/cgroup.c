#include "daemon/supervisor/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Moving a process in afterwards would hold up every other job's freezer for tens of milliseconds. */
pid_t cgroup_fork(const char *folder, int *freezer_fd)
{
    if (mkdir(folder, 0755) < 0)
        return -1;
    int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = folder_fd < 0 ? -1 : openat(folder_fd, "cgroup.freeze", O_WRONLY | O_CLOEXEC);
    struct clone_args arguments = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = folder_fd};
    pid_t pid = fd < 0 ? -1 : (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (folder_fd >= 0)
        close(folder_fd);
    if (pid > 0)
        *freezer_fd = fd;
    else if (fd >= 0)
        close(fd);
    if (pid < 0)
        rmdir(folder);
    return pid;
}

bool cgroup_freeze(int freezer_fd, bool frozen)
{
    return pwrite(freezer_fd, frozen ? "1" : "0", 1, 0) == 1;
}

void cgroup_release(const char *folder)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/cgroup.freeze", folder);
    int fd = *folder ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    cgroup_freeze(fd, false);
    close(fd);
    rmdir(folder);
}
