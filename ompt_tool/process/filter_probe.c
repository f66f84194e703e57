#include "ompt_tool/process/filter_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libregul/base/util.h"
#include "ompt_tool/arch/syscall.h"

/* Each of these fails, or only returns a number, when all its arguments are -1. The calls that the loader and
 * the runtime make themselves are left out. tests/ompt_tool/process/test_sandboxes.py checks the lists. */
// clang-format off
static const short regulating_calls[] = {
    SYS_clock_gettime, SYS_connect, SYS_faccessat, SYS_fallocate, SYS_fchmod, SYS_getcwd, SYS_getdents64,
    SYS_geteuid, SYS_getpriority, SYS_getrandom, SYS_getsockopt, SYS_getuid, SYS_lseek, SYS_madvise,
    SYS_mkdirat, SYS_nanosleep, SYS_newfstatat, SYS_ppoll, SYS_pread64, SYS_pwrite64, SYS_readlinkat,
    SYS_recvfrom, SYS_rt_sigaction, SYS_rt_tgsigqueueinfo, SYS_sched_getaffinity, SYS_sched_getscheduler,
    SYS_sched_setaffinity, SYS_sched_yield, SYS_sendto, SYS_sigaltstack, SYS_sysinfo, SYS_tgkill, SYS_uname,
#ifdef __x86_64__
    SYS_access, SYS_lstat, SYS_mkdir, SYS_poll, SYS_readlink, SYS_stat,
#endif
};
static const short recording_calls[] = {
    SYS_flock, SYS_getppid, SYS_linkat, SYS_renameat2, SYS_unlinkat,
#ifdef __x86_64__
    SYS_link, SYS_rename, SYS_rmdir, SYS_unlink,
#endif
};
static const short counting_calls[] = {
    SYS_ioctl, SYS_perf_event_open,
};
// clang-format on

static void make_calls(const short *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        RAW_SYSCALL(calls[i], -1, -1, -1, -1, -1, -1);
}

void filter_probe_recording(void)
{
    make_calls(recording_calls, REGUL_COUNT(recording_calls));
}

void filter_probe_counting(void)
{
    make_calls(counting_calls, REGUL_COUNT(counting_calls));
}

void filter_probe_regulating(void)
{
    make_calls(regulating_calls, REGUL_COUNT(regulating_calls));
    /* Filters often look at the arguments of these. */
    RAW_SYSCALL(SYS_openat, AT_FDCWD, 0, O_RDWR | O_CREAT | O_CLOEXEC);
    RAW_SYSCALL(SYS_fcntl, -1, F_DUPFD_CLOEXEC);
    RAW_SYSCALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC);
    RAW_SYSCALL(SYS_prctl, PR_SET_NAME, 0);
    RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
    /* regul can do without any other call, should the filter make it fail. */
    if (RAW_SYSCALL(SYS_gettid, 0) <= 0 || RAW_SYSCALL(SYS_getpid, 0) <= 0)
        RAW_SYSCALL(SYS_exit_group, 1);
}

static long block_signals(const uint64_t *mask, uint64_t *old)
{
    return RAW_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)mask, (long)old, CPU_KERNEL_MASK_BYTES);
}

struct progress {
    volatile bool in_wait, survived;
};

static void run_child(void (*function)(void), struct progress *progress)
{
    RAW_SYSCALL(SYS_prlimit64, 0, RLIMIT_CORE, (long)&(struct rlimit){0});
    RAW_SYSCALL(SYS_prctl, PR_SET_DUMPABLE, 0);
    progress->in_wait = true;
    RAW_SYSCALL(SYS_wait4, -1, 0, __WALL | WNOHANG);
    progress->in_wait = false;
    function();
    progress->survived = true;
    RAW_SYSCALL(SYS_exit_group, 0);
}

/* The child sends no signal when it ends, so only a wait with __WALL sees it. Since it blocks SIGSYS, a
 * filter that traps kills it too. CLONE_VFORK waits for its end without a call that may be forbidden. */
bool filter_probe_survives(void (*function)(void))
{
    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return false;
    uint64_t mask;
    long child = block_signals(&(uint64_t){UINT64_MAX}, &mask);
    if (child == 0) {
        if ((child = RAW_SYSCALL(SYS_clone, CLONE_VFORK)) == 0)
            run_child(function, progress);
        if (child > 0 && !progress->in_wait) /* or the wait would kill this process too */
            RAW_SYSCALL(SYS_wait4, child, 0, __WALL);
        block_signals(&mask, NULL);
    }
    bool survived = progress->survived || child == -EINVAL; /* QEMU's user mode cannot start such a child */
    munmap(progress, sizeof *progress);
    return survived;
}
