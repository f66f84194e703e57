#include "ompt_tool/system_calls.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "libregul/util.h"
#include "ompt_tool/bars.h"
#include "ompt_tool/rebind.h"
#include "ompt_tool/team.h"

/* These do the same on any of a process's threads. */
static const long neutral[] = {
    SYS_mbind,  SYS_move_pages, SYS_mmap,         SYS_munmap,       SYS_mremap,    SYS_mprotect,
    SYS_mlock,  SYS_munlock,    SYS_madvise,      SYS_memfd_create, SYS_getrandom, SYS_membarrier,
    SYS_getpid, SYS_getppid,    SYS_gettimeofday, SYS_sched_yield,  SYS_nanosleep, SYS_read,
    SYS_write,  SYS_pread64,    SYS_pwrite64,     SYS_close,        SYS_statx,     SYS_copy_file_range,
};

/* These take a thread's id first, where 0 means the caller. */
static const long aimed[] = {
    SYS_sched_setaffinity, SYS_sched_getaffinity,  SYS_sched_setparam,     SYS_sched_getparam,
    SYS_sched_setattr,     SYS_sched_setscheduler, SYS_sched_getscheduler, SYS_sched_getattr,
};

static struct {
    void *syscall, *clock_gettime, *getrusage, *prctl;
} usual;

static bool among(long number, const long *numbers, size_t count)
{
    while (count > 0 && numbers[count - 1] != number)
        count--;
    return count > 0;
}

/* A futex that inherits priority is owned by the kernel's thread. */
static bool is_neutral(long number, long operation)
{
    if (number != SYS_futex)
        return among(number, neutral, REGUL_COUNT(neutral));
    int command = (int)operation & FUTEX_CMD_MASK;
    return command <= FUTEX_WAKE_OP || command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
}

/* The thread that a carried share stands for, or 0 if the caller runs on its own. */
static pid_t represented_thread(void)
{
    const struct share *share = self.share;
    while (share && share->outer)
        share = share->outer;
    return share && share->team && share->number > 0 && self.seat ? self.seat->tid : 0;
}

/* Like libc's, it takes all six arguments whether or not they were passed. */
static long watched_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (team_of_share() && !is_neutral(number, b)) {
        pid_t thread = represented_thread();
        if (number == SYS_gettid && thread)
            return thread;
        if (number != SYS_gettid)
            bars_forbid_carry("a region makes a system call that may depend on its thread");
        if ((pid_t)a == 0 && among(number, aimed, REGUL_COUNT(aimed)))
            a = thread;
    }
    return ((long (*)(long, ...))usual.syscall)(number, a, b, c, d, e, f);
}

/* Until the bar takes effect, a share may move between the kernel's threads. Its clock then goes on from
 * where it was. */
static int watched_clock_gettime(clockid_t clock, struct timespec *time)
{
    static _Thread_local struct {
        pid_t tid;
        int64_t last_ns, offset_ns;
    } own;
    int result = ((__typeof__(clock_gettime) *)usual.clock_gettime)(clock, time);
    if (clock != CLOCK_THREAD_CPUTIME_ID || result != 0)
        return result;
    bool shared = team_of_share();
    if (shared)
        bars_forbid_carry("a region reads its thread's CPU time");
    int64_t now_ns = time->tv_sec * REGUL_SECOND + time->tv_nsec;
    pid_t tid = gettid();
    if (tid != own.tid)
        own.offset_ns = own.tid && shared ? own.last_ns - now_ns : 0;
    own.tid = tid;
    own.last_ns = now_ns += own.offset_ns;
    *time = (struct timespec){now_ns / REGUL_SECOND, now_ns % REGUL_SECOND};
    return 0;
}

static int watched_getrusage(int who, struct rusage *usage)
{
    if (who == RUSAGE_THREAD && team_of_share())
        bars_forbid_carry("a region reads its thread's CPU time");
    return ((__typeof__(getrusage) *)usual.getrusage)(who, usage);
}

static int watched_prctl(int option, long a, long b, long c, long d)
{
    if (team_of_share())
        bars_forbid_carry("a region calls prctl");
    return ((int (*)(int, ...))usual.prctl)(option, a, b, c, d);
}

#define WATCHED(name)                                                                                        \
    {                                                                                                        \
#name, watched_##name, &usual.name                                                                   \
    }

void system_calls_watch(const struct elf_object *object)
{
    static const struct {
        const char *name;
        void *detour, **usual;
    } watched[] = {WATCHED(syscall), WATCHED(clock_gettime), WATCHED(getrusage), WATCHED(prctl)};
    struct elf_reference calls[REGUL_COUNT(watched)] = {0};
    bool uses_openmp = false;
    for (struct elf_cursor cursor = {.at = object->calls, .in_calls = true};
         elf_next_reference(object, &cursor);) {
        if (cursor.reference.symbol->st_shndx != SHN_UNDEF)
            continue;
        uses_openmp = uses_openmp || bars_names_entry_point(cursor.reference.name);
        for (size_t i = 0; i < REGUL_COUNT(watched); i++)
            if (cursor.reference.name[0] == watched[i].name[0] &&
                strcmp(cursor.reference.name, watched[i].name) == 0)
                calls[i] = cursor.reference;
    }
    if (!uses_openmp || elf_lookup(object, "GOMP_parallel", elf_hash("GOMP_parallel")))
        return;
    for (size_t i = 0; i < REGUL_COUNT(watched); i++)
        if (calls[i].name)
            rebind_detour(object, &calls[i], watched[i].detour, watched[i].usual);
}
