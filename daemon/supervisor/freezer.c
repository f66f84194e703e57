#include "daemon/supervisor/freezer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/ipc/spawn.h"

#define WATCHDOG_WAIT_MS 1000

/* struct clone_args and CLONE_INTO_CGROUP of Linux 5.7, which older headers lack. */
struct clone_request {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid, set_tid_size;
    uint64_t cgroup;
};
#define INTO_CGROUP (UINT64_C(1) << 33)

/* The child is created in the cgroup. Moving it there later would delay the freezing and thawing of all other
 * jobs by tens of milliseconds. */
pid_t freezer_fork(const char *folder, int *freezer_fd)
{
    if (mkdir(folder, 0755) < 0)
        return -1;
    int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = folder_fd < 0 ? -1 : openat(folder_fd, "cgroup.freeze", O_WRONLY | O_CLOEXEC);
    struct clone_request arguments = {.flags = INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = folder_fd};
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

bool freezer_set(int freezer_fd, bool frozen)
{
    return pwrite(freezer_fd, frozen ? "1" : "0", 1, 0) == 1;
}

void freezer_release(const char *folder)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/cgroup.freeze", folder);
    int fd = *folder ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    freezer_set(fd, false);
    close(fd);
    rmdir(folder);
}

/* The command line must not contain "regul", so that killing the others by name spares this shell. */
static char script[] = "trap '' HUP INT TERM; read -r _; "
                       "for freezer in \"$JOBS\"*/cgroup.freeze; do echo 0 >\"$freezer\"; done";

int freezer_start_watchdog(const char *cgroup_prefix, const char *folder)
{
    int lifeline[2]; /* its write end stays open until the daemon exits */
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return -errno;
    int lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int ms = 0; lock_fd >= 0 && ms < WATCHDOG_WAIT_MS; ms++) {
        if (flock(lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(1000);
    }
    char jobs[PATH_MAX];
    snprintf(jobs, sizeof jobs, "JOBS=%s", cgroup_prefix);
    int fds[] = {lifeline[0], -1, -1, lock_fd};
    pid_t pid = regul_spawn("/bin/sh", (char *[]){"sh", "-c", script, NULL}, (char *[]){jobs, NULL}, fds,
                            REGUL_COUNT(fds), NULL);
    close(lifeline[0]);
    if (lock_fd >= 0)
        close(lock_fd);
    return MIN(pid, 0);
}
