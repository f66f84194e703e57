/* A minimal OpenMP runtime with libgomp's interface, whose team of two always spins, whatever regul sets.
 * It has just enough for spinners.c and for the queries that regul makes. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

#define TEAM 2

void GOMP_barrier(void);
void GOMP_parallel(void (*code)(void *), void *data, unsigned team, unsigned flags);

static void (*region_code)(void *), *region_data;
static _Thread_local int number, level;

static void meet(void)
{
    static atomic_uint arrivals;
    unsigned goal = (arrivals++ / TEAM + 1) * TEAM;
    while (arrivals < goal)
        continue;
}

static void run_share(void)
{
    meet();
    level = 1;
    region_code(region_data);
    level = 0;
    meet();
}

static void *work(void *unused)
{
    for (number = 1;;)
        run_share();
    return unused;
}

void GOMP_parallel(void (*code)(void *), void *data, unsigned team, unsigned flags)
{
    static pthread_t worker;
    (void)flags;
    CHECK(level == 0 && (team == 0 || team == TEAM));
    CHECK(worker || pthread_create(&worker, NULL, work, NULL) == 0);
    region_code = code;
    region_data = data;
    run_share();
}

void GOMP_barrier(void)
{
    if (level)
        meet();
}

void omp_get_schedule(omp_sched_t *kind, int *chunk)
{
    *kind = omp_sched_static;
    *chunk = 0;
}

omp_proc_bind_t omp_get_proc_bind(void)
{
    return omp_proc_bind_false;
}

#define QUERY(name, answer)                                                                                  \
    int omp_##name(void)                                                                                     \
    {                                                                                                        \
        return answer;                                                                                       \
    }

QUERY(get_thread_num, number)
QUERY(get_num_threads, level ? TEAM : 1)
QUERY(get_max_threads, TEAM)
QUERY(get_level, level)
QUERY(get_active_level, level)
QUERY(in_parallel, level)
QUERY(get_dynamic, 0)
QUERY(get_nested, 0)
QUERY(get_max_active_levels, 1)
QUERY(get_thread_limit, INT_MAX)
QUERY(get_num_places, 0)
