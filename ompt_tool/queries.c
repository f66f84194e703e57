/* The omp_* routines whose answers depend on the share, in their C and Fortran spellings. */
#include <limits.h>
#include <sched.h>

#include "libregul/util.h"
#include "ompt_tool/bars.h"
#include "ompt_tool/wrapper.h"

#define QUERY(name, answer)                                                                                  \
    WRAPPER(int, name, void)                                                                                 \
    {                                                                                                        \
        SERVE(name);                                                                                         \
        return answer;                                                                                       \
    }
#define BOTH_QUERIES(name, answer) QUERY(name, answer) QUERY(name##_, answer)

static int inherited(const struct share *share, enum entry entry, int with_no_runtime)
{
    if (share->levels_beyond && entry == ENTRY_omp_get_max_active_levels)
        return (int)(share->levels_beyond - 1);
    if (share->levels_beyond && entry == ENTRY_omp_get_nested)
        return share->levels_beyond > 2;
    void *query = share->team ? share->team->runtime->entries[entry] : NULL;
    return query ? share_ask_master(share, query) : with_no_runtime;
}

#define INHERITED(unused, name, with_no_runtime)                                                             \
    BOTH_QUERIES(name, inherited(share, ENTRY_##name, with_no_runtime))

BOTH_QUERIES(omp_get_thread_num, share->number)
BOTH_QUERIES(omp_get_num_threads, share->size)
BOTH_QUERIES(omp_get_level, share->level)
BOTH_QUERIES(omp_get_active_level, share->team != NULL)
BOTH_QUERIES(omp_in_parallel, share->team != NULL)
BOTH_QUERIES(omp_get_max_threads, share->team && share->max_threads
                                      ? share->max_threads
                                      : inherited(share, ENTRY_omp_get_max_threads, 1))
BOTH_QUERIES(omp_get_dynamic, share->dynamic > 0) /* no region is carried while it is on */
OMP_INHERITED_QUERIES(INHERITED, )

/* Fortran passes its integer by reference. */
#define BOTH_WITH_VALUE(type, name, serve)                                                                   \
    WRAPPER(type, name, int value)                                                                           \
    {                                                                                                        \
        SERVE(name, value);                                                                                  \
        return serve(share, value);                                                                          \
    }                                                                                                        \
    WRAPPER(type, name##_, const int *value)                                                                 \
    {                                                                                                        \
        SERVE(name##_, value);                                                                               \
        return serve(share, *value);                                                                         \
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

static void set_max_threads(struct share *share, int threads)
{
    share->max_threads = MAX(threads, 1);
}

static void set_dynamic(struct share *share, int on)
{
    share->dynamic = on != 0;
}

BOTH_WITH_VALUE(int, omp_get_ancestor_thread_num, ancestor_number)
BOTH_WITH_VALUE(int, omp_get_team_size, ancestor_size)
BOTH_WITH_VALUE(void, omp_set_num_threads, set_max_threads)
BOTH_WITH_VALUE(void, omp_set_dynamic, set_dynamic)

/* No region is carried while nesting is on outside it. A share that turns it on gets inner teams of one for
 * the rest of a carried call, so that call is the last. */
static void note_nesting(bool wanted)
{
    if (wanted && team_of_share())
        bars_forbid_carry("a region turns nesting on");
}

static void set_active_levels(struct share *share, int levels)
{
    if (levels >= 0)
        share->levels_beyond = 1U + MIN(levels, inherited(share, ENTRY_omp_get_supported_active_levels, 1));
}

static void set_nested(struct share *share, int on)
{
    if (on || share->levels_beyond > 2)
        set_active_levels(share, on ? INT_MAX : 1);
}

#define NESTING(name, parameter, value, off, serve)                                                          \
    WRAPPER(void, name, parameter)                                                                           \
    {                                                                                                        \
        note_nesting((value) != (off) && (value) != 0);                                                      \
        SERVE(name, given);                                                                                  \
        serve(share, value);                                                                                 \
    }
#define BOTH_NESTINGS(name, off, serve)                                                                      \
    NESTING(name, int given, given, off, serve) NESTING(name##_, const int *given, *given, off, serve)

BOTH_NESTINGS(omp_set_nested, 0, set_nested)
BOTH_NESTINGS(omp_set_max_active_levels, 1, set_active_levels)

/* libgomp counts the calling thread's mask, which regul may have narrowed. */
static int processors(int (*query)(void))
{
    const struct team *team = team_of_share();
    bool pinned = team && team->pins.cores;
    cpu_set_t own;
    int count = query ? query() : sched_getaffinity(0, sizeof own, &own) == 0 ? CPU_COUNT(&own) : 1;
    return pinned || (team && team->pins.cores) ? MAX(count, CPU_COUNT(&team->pins.allowed)) : count;
}

#define BEYOND_SHARES(suffix)                                                                                \
    WRAPPER(int, omp_get_num_procs##suffix, void)                                                            \
    {                                                                                                        \
        return processors(TARGET(omp_get_num_procs##suffix));                                                \
    }                                                                                                        \
    /* A program that finds regul's other routines with dlsym takes this one for granted. */                 \
    WRAPPER(double, omp_get_wtime##suffix, void)                                                             \
    {                                                                                                        \
        double (*target)(void) = TARGET(omp_get_wtime##suffix);                                              \
        return target ? target() : (double)regul_now_ns() / REGUL_SECOND;                                    \
    }

BEYOND_SHARES()
BEYOND_SHARES(_)
