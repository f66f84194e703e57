/* What the programs with a table of named modes share. "PROGRAM MODE" prints "ok", or the check that
 * failed.
 *
 * A carried share may move to its own thread at its first call that depends on the thread, and every later
 * call is then right whatever regul does. So each step of a mode begins with the call that it tests. */
#ifndef THREAD_MODES_H
#define THREAD_MODES_H

#include <string.h>

#include "tests/cases/case.h"

/* The calls of the last region, which depends on no thread. The tests recognise it by this number. */
#define CLEAN_CALLS 501

struct mode {
    const char *name;
    void (*share)(int me);  /* each thread's work in the first region, after the quick calls */
    void (*later)(int me);  /* its work in a second region, to check that what it set has lasted */
    void (*at_start)(void); /* runs before any region */
    void (*before)(void);   /* runs outside the region, just before its first full call */
    void (*after)(void);    /* runs outside the region, after each full call */
    int fewer;              /* the first region's team is this much smaller than the others */
};

static const struct mode *mode;
static int arrivals[MAX_TEAM];

static inline void barrier(void)
{
#pragma omp barrier
}

static inline int neighbour(int me)
{
    return (me + 1) % omp_get_num_threads();
}

static inline void first_region(bool full)
{
    static bool begun;
    int team = omp_get_max_threads() - mode->fewer;
    if (full && !begun && mode->before)
        mode->before();
    begun |= full;
#pragma omp parallel num_threads(team)
    {
        int me = omp_get_thread_num();
        if (full)
            mode->share(me);
        CHECK(omp_get_thread_num() == me && omp_get_num_threads() == team);
        count(&arrivals[me]);
    }
    CHECK(check_and_clear(arrivals, team, 1));
    if (full && mode->after)
        mode->after();
}

static inline void second_region(bool full)
{
#pragma omp parallel
    {
        if (full)
            mode->later(omp_get_thread_num());
        count(&arrivals[omp_get_thread_num()]);
    }
    CHECK(check_and_clear(arrivals, omp_get_max_threads(), 1));
}

static inline void clean_region(void)
{
    int sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 10; i++)
        sum += i;
    CHECK(sum == 45);
}

static inline void start_whole_team(void)
{
#pragma omp parallel
    count(&arrivals[omp_get_thread_num()]);
    CHECK(check_and_clear(arrivals, omp_get_max_threads(), 1));
}

/* The table ends with a mode that has no name. */
static inline int run_mode(const struct mode *modes, int argc, char **argv)
{
    CHECK(argc == 2);
    for (mode = modes; mode->name && strcmp(mode->name, argv[1]) != 0;)
        mode++;
    CHECK(mode->name);
    if (mode->at_start)
        mode->at_start();
    if (mode->fewer)
        start_whole_team();
    make_calls(first_region);
    if (mode->later)
        for (int left = quick_calls(); left >= 0; left--)
            second_region(left == 0);
    for (int i = 0; i < CLEAN_CALLS; i++)
        clean_region();
    puts("ok");
    return 0;
}

#endif
