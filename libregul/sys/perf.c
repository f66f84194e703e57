#include "libregul/sys/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int regul_perf_open(struct perf_event_attr *attr, pid_t thread, int cpu, int leader_fd)
{
    int fd = (int)syscall(SYS_perf_event_open, attr, thread, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}
