#include "daemon/supervisor/process.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define PRIORITY_CHECK_NS (100 * REGUL_MS)

/* The fields of proc_pid_stat(5), by its numbers. */
enum {
    PARENT = 4,
    USER_TICKS = 14,
    SYSTEM_TICKS,
    REAPED_USER_TICKS,
    REAPED_SYSTEM_TICKS,
    THREADS = 20,
    START_TICKS = 22,
    RESIDENT_PAGES = 24,
};

int process_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool process_read(int fd, struct process_status *status)
{
    char text[1024];
    int file = openat(fd, "stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = '\0';
    /* The name may hold brackets and spaces of its own. */
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(at - name - 1), name + 1);
    status->state = at[2];
    at += 3;
    int64_t field[RESIDENT_PAGES + 1];
    for (int i = PARENT; i <= RESIDENT_PAGES; i++)
        field[i] = strtoll(at, &at, 10);
    int64_t tick_ns = REGUL_SECOND / sysconf(_SC_CLK_TCK);
    status->parent = (pid_t)field[PARENT];
    status->threads = (int)field[THREADS];
    status->cpu_ns = (field[USER_TICKS] + field[SYSTEM_TICKS]) * tick_ns;
    status->reaped_cpu_ns = (field[REAPED_USER_TICKS] + field[REAPED_SYSTEM_TICKS]) * tick_ns;
    status->started_ns = field[START_TICKS] * tick_ns;
    status->resident_bytes = field[RESIDENT_PAGES] * getpagesize();
    return true;
}

bool process_signal(int fd, int signal)
{
    return syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0) == 0;
}

/* struct sched_attr, which the C library lacks. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

/* Since Linux 6.12 a thread that asks for a short slice mostly preempts those with longer ones, and needs no
 * privilege for it. Older kernels ignore the request. */
static void set_priority(bool real_time)
{
    const uint64_t reset_on_fork = 1;
    struct scheduling fifo = {sizeof fifo, SCHED_FIFO, reset_on_fork, .priority = 1};
    struct scheduling short_slice = {sizeof short_slice, SCHED_OTHER, reset_on_fork,
                                     .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = 100 * REGUL_US};
    if (!real_time || syscall(SYS_sched_setattr, 0, &fifo, 0) < 0)
        syscall(SYS_sched_setattr, 0, &short_slice, 0);
}

void process_keep_low_latency(void)
{
    static int64_t checked_ns, checked_cpu_ns;
    static bool has_other_policy;
    int64_t now_ns = regul_now_ns();
    if (!checked_ns)
        has_other_policy = sched_getscheduler(0) != SCHED_OTHER;
    if (has_other_policy || now_ns - checked_ns < PRIORITY_CHECK_NS)
        return;
    int64_t cpu_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    set_priority(10 * (cpu_ns - checked_cpu_ns) < now_ns - checked_ns);
    checked_ns = now_ns;
    checked_cpu_ns = cpu_ns;
}

int64_t process_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return (int64_t)limit.rlim_cur;
}
