#include "daemon/supervisor/thaw_watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/ipc/spawn.h"

#define MAX_WAIT_MS 1000

/* The command line must not contain "regul", so that killing the others by name spares this shell. */
static char script[] = "trap '' HUP INT TERM; read -r _; "
                       "for freezer in \"$JOBS\"*/cgroup.freeze; do echo 0 >\"$freezer\"; done";

int thaw_watchdog_start(const char *cgroup_prefix, const char *folder)
{
    int lifeline[2]; /* its write end stays open until the daemon exits */
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return -errno;
    int lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int ms = 0; lock_fd >= 0 && ms < MAX_WAIT_MS; ms++) {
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
