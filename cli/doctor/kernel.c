#include "cli/doctor/kernel.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/mem/sources.h"
#include "libregul/sys/perf.h"
#include "libregul/sys/pid.h"

static bool lacks_dispatch(void)
{
#ifdef __x86_64__
    const int set_syscall_user_dispatch = 59;
    return prctl(set_syscall_user_dispatch, 0L, 0L, 0L, 0L) < 0; /* turns off what is off */
#else
    return true;
#endif
}

static bool lacks_pidfds(void)
{
    return !regul_pid_has_signal_call() || (syscall(SYS_pidfd_open, -1, 0) < 0 && errno != EINVAL);
}

/* The request is invalid, and starts nothing. A kernel that does not know its last field, the cgroup, answers
 * E2BIG before it sees that. */
static bool lacks_clone_into_cgroup(void)
{
    const uint64_t request[] = {[0] = UINT64_MAX, [4] = UINT64_MAX, [10] = 1};
    return syscall(SYS_clone3, request, sizeof request) < 0 && errno != EINVAL;
}

/* A lack of permission is for the check of the counters to report. */
static bool perf_rejects(uint64_t sample_type, uint64_t read_format)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .sample_type = sample_type,
                                   .read_format = read_format,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    int fd = regul_perf_open(&attr, 0, -1, -1);
    if (fd >= 0)
        close(fd);
    return fd == -EINVAL;
}

static bool lacks_page_sizes(void)
{
    return perf_rejects(PERF_SAMPLE_DATA_PAGE_SIZE, 0);
}

static bool lacks_lost_count(void)
{
    return perf_rejects(0, PERF_FORMAT_LOST);
}

const struct kernel_feature kernel_features[] = {
    {"syscall_user_dispatch", lacks_dispatch,
     "Without syscall user dispatch (Linux 5.11 on x86-64), an inline system call in a carried share is not "
     "seen. Run a program that makes them with '--fold turns'."},
    {"pidfds", lacks_pidfds,
     "Without pidfds (Linux 5.3), the first process of a container within a job may not stop with the rest."},
    {"clone_into_cgroup", lacks_clone_into_cgroup,
     "Without clone3 into a cgroup (Linux 5.7), reguld stops jobs with SIGSTOP instead of the freezer."},
    {"sample_page_sizes", lacks_page_sizes,
     "Without page sizes in samples (Linux 5.11), 'regul mem' counts a huge page as a small one."},
    {"lost_sample_count", lacks_lost_count,
     "Without a count of lost samples (Linux 6.0), the last ones that a run loses go uncounted, unless they "
     "are page faults."},
    {0},
};
