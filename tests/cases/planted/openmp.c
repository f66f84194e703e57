/* Each argument names a function to run. Each function but "balanced" has one known reason not to scale,
 * which the report must find. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "pause.h"

#define BUS_CORES 1.2 /* that the imitated memory bus can feed */

static volatile double sink;

static void balanced(void)
{
#pragma omp parallel
    pause_ms(DELAY_MS);
}

static void uneven(void)
{
#pragma omp parallel
    pause_ms(omp_get_thread_num() == 1 ? 10 + DELAY_MS : 10);
}

static void contended(void)
{
    atomic_bool taken = 0;
#pragma omp parallel
    {
        while (omp_get_thread_num() == 1 && !taken)
            pause_ms(0.1);
#pragma omp critical
        {
            atomic_store(&taken, 1);
            pause_ms(omp_get_thread_num() == 0 ? DELAY_MS : 0);
        }
    }
}

static void serial(void)
{
    for (int i = 0; i < 2; i++) {
        pause_ms(i * DELAY_MS);
#pragma omp parallel
        pause_ms(1);
    }
}

static void too_short(void)
{
    double values[16] = {0};
    for (double end = omp_get_wtime() + 0.3; omp_get_wtime() < end;) {
#pragma omp parallel for
        for (int i = 0; i < 16; i++)
            values[i] += i;
    }
    sink = values[3];
}

static void oversubscribed(void)
{
    for (int call = 0; call < 10; call++) {
#pragma omp parallel num_threads(4 * omp_get_num_procs())
        {
            double value = 0;
            for (int i = 0; i < 2000000; i++)
                value = value / 2 + i;
            sink = value;
        }
    }
}

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Whether two cores fill a real bus depends on the machine, so this one is imitated. It does not sleep, since
 * threads that sleep would overlap on one core too. */
static void memory_bound(void)
{
    atomic_int cpus[2] = {-1, -1};
    for (int call = 0; call < 300; call++) {
#pragma omp parallel for num_threads(2)
        for (int block = 0; block < 16; block++) {
            int number = omp_get_thread_num(), cpu = sched_getcpu(), other = cpus[1 - number];
            cpus[number] = cpu;
            double end = cpu_ms() + 0.1 * (other >= 0 && other != cpu ? 2 / BUS_CORES : 1);
            while (cpu_ms() < end)
                continue;
            cpus[number] = -1;
        }
    }
}

static void unfinished(void)
{
#pragma omp parallel num_threads(2)
    {
        pause_ms(DELAY_MS);
        _exit(0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"balanced", balanced},         {"uneven", uneven},
                {"contended", contended},       {"serial", serial},
                {"too_short", too_short},       {"oversubscribed", oversubscribed},
                {"memory_bound", memory_bound}, {"unfinished", unfinished}};
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
            if (strcmp(argv[word], ways[i].name) == 0)
                ways[i].run();
    return 0;
}
