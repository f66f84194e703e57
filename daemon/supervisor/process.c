#include "daemon/supervisor/process.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define PRIORITY_CHECK_NS (100 * REGUL_MS)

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
