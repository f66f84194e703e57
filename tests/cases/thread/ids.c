/* However a thread asks for its id, it gets its own. CASE_LIBRARY names a second copy of id_library.c. */
#include <dlfcn.h>
#include <errno.h>

#include "tests/cases/thread/kernel.h"
#include "tests/cases/thread/modes.h"

typedef pid_t id_function(void);

id_function library_thread_id;
static id_function *found;

static void check_id(long id, int me)
{
    CHECK(id == own_id() && (id == getpid()) == (me == 0));
}

static void by_gettid(int me)
{
    check_id(gettid(), me);
}

static void by_syscall(int me)
{
    check_id(syscall(SYS_gettid), me);
}

static void by_instruction(int me)
{
    check_id(inline_syscall(SYS_gettid, 0, 0, 0, 0), me);
}

static void by_proc(int me)
{
    char link[64] = "";
    CHECK(readlink("/proc/thread-self", link, sizeof link - 1) > 0);
    check_id(atol(strrchr(link, '/') + 1), me);
}

static void by_library(int me)
{
    check_id(library_thread_id(), me);
}

static id_function *look_up(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY);
    CHECK(library);
    id_function *function = dlsym(library, name);
    CHECK(function);
    return function;
}

static void find_in_libc(void)
{
    found = look_up("libc.so.6", "gettid");
}

static void open_library(void)
{
    found = look_up(getenv("CASE_LIBRARY"), "library_thread_id");
}

static void by_pointer(int me)
{
    check_id(found(), me);
}

static void by_own_lookup(int me)
{
    check_id(look_up(getenv("CASE_LIBRARY"), "library_thread_id")(), me);
}

/* The others wait at a barrier, or have not begun. */
static void last_thread_alone(int me)
{
    barrier();
    if (neighbour(me) == 0)
        by_instruction(me);
    barrier();
}

/* The others have ended. */
static void one_thread_at_the_end(int me)
{
    barrier();
    if (me == 1)
        by_instruction(me);
}

static void between_barriers(int me)
{
    for (int turn = 0; turn < omp_get_num_threads(); turn++) {
        if (turn == me)
            by_instruction(me);
        barrier();
    }
}

static void in_critical(int me)
{
#pragma omp critical
    by_instruction(me);
}

/* A system call keeps the vector registers, errno and what lies just below the stack pointer. */
__attribute__((noinline)) static double sum_around_call(double seed, long *id)
{
    volatile double stacked[4] = {seed, seed + 1, seed + 2, seed + 3};
    double held = stacked[1] * 3;
    *id = inline_syscall(SYS_gettid, 0, 0, 0, 0);
    return held + stacked[0] + stacked[2] + stacked[3];
}

static void with_live_state(int me)
{
    long id;
    *(volatile int *)&errno = 100 + me;
    CHECK(sum_around_call(me, &id) == 6 * me + 8 && *(volatile int *)&errno == 100 + me);
    check_id(id, me);
}

static const struct mode modes[] = {
    {.name = "gettid", .share = by_gettid, .later = by_gettid},
    {.name = "syscall", .share = by_syscall},
    {.name = "instruction", .share = by_instruction, .later = by_instruction},
    {.name = "proc", .share = by_proc},
    {.name = "dlsym", .share = by_pointer, .before = find_in_libc},
    {.name = "library", .share = by_library},
    {.name = "late_library", .share = by_pointer, .before = open_library},
    {.name = "library_opened_in_share", .share = by_own_lookup},
    {.name = "last_thread_alone", .share = last_thread_alone},
    {.name = "one_thread_at_the_end", .share = one_thread_at_the_end},
    {.name = "between_barriers", .share = between_barriers},
    {.name = "in_critical", .share = in_critical},
    {.name = "live_state", .share = with_live_state},
    {.name = "smaller_team", .share = by_gettid, .later = by_gettid, .fewer = 1},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
