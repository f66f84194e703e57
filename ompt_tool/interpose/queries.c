/* The omp_* routines whose answers depend on the share, in their C and Fortran spellings. */
#include <sched.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/interpose/wrapper.h"

#define QUERY(name, served, answer)                                                                          \
    WRAPPER(int, name, void)                                                                                 \
    {                                                                                                        \
        SERVE_IF(served, name);                                                                              \
        return answer;                                                                                       \
    }
#define BOTH_QUERIES(name, served, answer) QUERY(name, served, answer) QUERY(name##_, served, answer)

#define ASKED_QUERY(name, served, entry, with_no_runtime)                                                    \
    WRAPPER(int, name, void)                                                                                 \
    {                                                                                                        \
        int answer = with_no_runtime;                                                                        \
        SERVE_IF((served)(share, entry, &answer), name);                                                     \
        return answer;                                                                                       \
    }
#define BOTH_ASKED(name, served, with_no_runtime)                                                            \
    ASKED_QUERY(name, served, ENTRY_##name, with_no_runtime)                                                 \
    ASKED_QUERY(name##_, served, ENTRY_##name, with_no_runtime)
#define INHERITED(unused, name, with_no_runtime) BOTH_ASKED(name, serve_ask_master, with_no_runtime)

/* The user can give these settings as a list by nesting level, and the master only has the outermost. */
static bool ask_unless_listed(const struct share *share, enum entry entry, int *answer)
{
    return !(share->runtime && share->runtime->has_level_lists) && serve_ask_master(share, entry, answer);
}

static bool ask_max_threads(const struct share *share, enum entry entry, int *answer)
{
    if (!share->team || !share->max_threads || share->joined || share->runtime->has_level_lists)
        return ask_unless_listed(share, entry, answer);
    *answer = share->max_threads;
    return true;
}

/* Within a region that has a proc_bind clause, libgomp answers with the clause. */
static bool ask_binding(const struct share *share, enum entry entry, int *answer)
{
    return !(share->team && share->team->call.binding) && ask_unless_listed(share, entry, answer);
}

BOTH_QUERIES(omp_get_thread_num, true, share->number)
BOTH_QUERIES(omp_get_num_threads, true, share->size)
BOTH_QUERIES(omp_get_level, true, share->level)
BOTH_QUERIES(omp_get_active_level, true, share->team != NULL)
BOTH_QUERIES(omp_in_parallel, true, share->team != NULL)
BOTH_QUERIES(omp_get_dynamic, !share->joined, share->dynamic > 0) /* no region is carried while it is on */
BOTH_ASKED(omp_get_max_threads, ask_max_threads, 1)
BOTH_ASKED(omp_get_proc_bind, ask_binding, 0)
OMP_INHERITED_QUERIES(INHERITED, )

/* Fortran passes its integer by reference. */
#define BOTH_WITH_VALUE(type, name, served, serve)                                                           \
    WRAPPER(type, name, int value)                                                                           \
    {                                                                                                        \
        SERVE_IF((served)(share, value), name, value);                                                       \
        return serve(share, value);                                                                          \
    }                                                                                                        \
    WRAPPER(type, name##_, const int *value)                                                                 \
    {                                                                                                        \
        SERVE_IF((served)(share, *value), name##_, value);                                                   \
        return serve(share, *value);                                                                         \
    }

/* Once the runtime knows a share, it keeps the share's settings. */
static bool unless_joined(const struct share *share, int value)
{
    (void)value;
    return !share->joined;
}

static const struct share *at_level(const struct share *share, int level)
{
    while (share && share->level != level)
        share = share->outer;
    return share;
}

static int ancestor_number(const struct share *share, int level)
{
    share = at_level(share, level);
    return share ? share->number : level == 0 ? 0 : -1;
}

static int ancestor_size(const struct share *share, int level)
{
    share = at_level(share, level);
    return share ? share->size : level == 0 ? 1 : -1;
}

static void set_dynamic(struct share *share, int on)
{
    share->dynamic = on != 0;
}

/* Libraries turn nesting off at each call, though it is off already. Any real change needs the runtime. */
static bool keeps_levels(const struct share *share, int levels)
{
    int now = levels;
    return serve_ask_master(share, ENTRY_omp_get_max_active_levels, &now) &&
           GUARD(home_nesting_switch, now == levels);
}

static bool keeps_nesting_off(const struct share *share, int on)
{
    return !on && serve_nests_inactive(share);
}

static void change_nothing(const struct share *share, int value)
{
    (void)share;
    (void)value;
}

BOTH_WITH_VALUE(int, omp_get_ancestor_thread_num, unless_joined, ancestor_number)
BOTH_WITH_VALUE(int, omp_get_team_size, unless_joined, ancestor_size)
BOTH_WITH_VALUE(void, omp_set_dynamic, unless_joined, set_dynamic)
BOTH_WITH_VALUE(void, omp_set_nested, keeps_nesting_off, change_nothing)
BOTH_WITH_VALUE(void, omp_set_max_active_levels, keeps_levels, change_nothing)

/* Returns whether the runtime must get the call. libomp then gives up the workers beyond the new number at
 * once, and any other thread's team may take them. */
static bool set_max_threads(struct runtime *runtime, int threads)
{
    struct share *share = wrapper_share(runtime);
    if (!runtime || (share && !share->joined)) {
        (share ? share : wrapper_serial_share())->max_threads = MAX(threads, 1);
        return false;
    }
    const struct team *team = team_find(runtime);
    if (team && runtime->kind == REGUL_LIBOMP && threads < team->pool.size)
        team_forget_pool(runtime);
    return true;
}

#define THREADS_SETTER(DEFINE, name, type, threads)                                                          \
    DEFINE(void, name, type given)                                                                           \
    {                                                                                                        \
        struct runtime *runtime = wrapper_runtime(ENTRY_##name);                                             \
        if (set_max_threads(runtime, threads))                                                               \
            REAL(runtime, name)(given);                                                                      \
    }

THREADS_SETTER(WRAPPER, omp_set_num_threads, int, given)
THREADS_SETTER(WRAPPER, omp_set_num_threads_, const int *, *given)
THREADS_SETTER(HOOKED_WRAPPER, ompc_set_num_threads, int, given)

static int count_own_cpus(void)
{
    cpu_set_t own;
    return sched_getaffinity(0, sizeof own, &own) == 0 ? CPU_COUNT(&own) : 1;
}

/* These do not depend on the share. A program that finds regul's other routines with dlsym expects them too.
 */
#define BEYOND_SHARES(suffix)                                                                                \
    WRAPPER(int, omp_get_num_procs##suffix, void)                                                            \
    {                                                                                                        \
        struct runtime *runtime = wrapper_runtime(ENTRY_omp_get_num_procs##suffix);                          \
        return runtime ? REAL(runtime, omp_get_num_procs##suffix)() : count_own_cpus();                      \
    }                                                                                                        \
    WRAPPER(double, omp_get_wtime##suffix, void)                                                             \
    {                                                                                                        \
        struct runtime *runtime = wrapper_runtime(ENTRY_omp_get_wtime##suffix);                              \
        return runtime ? REAL(runtime, omp_get_wtime##suffix)() : (double)regul_now_ns() / REGUL_SECOND;     \
    }

BEYOND_SHARES()
BEYOND_SHARES(_)
