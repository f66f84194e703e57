#include "libregul/sys/perf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/sys/pmu.h"

int regul_perf_open(struct perf_event_attr *attr, pid_t thread, int cpu, int leader_fd)
{
    int fd = (int)syscall(SYS_perf_event_open, attr, thread, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

bool regul_perf_paranoia(long *level)
{
    char text[16];
    bool known = regul_procfs_read(text, sizeof text, "sys/kernel/perf_event_paranoid");
    *level = strtol(text, NULL, 10);
    return known;
}
