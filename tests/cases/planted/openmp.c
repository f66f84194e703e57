/* Each argument names a function to run. Each function but "balanced" has one known reason not to scale,
 * which the report must find. */
#include <omp.h>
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

/* Whether two cores fill a real bus depends on the machine, so this one is imitated. */
static void memory_bound(void)
{
    atomic_int streams = 0;
    for (int call = 0; call < 150; call++) {
#pragma omp parallel for
        for (int block = 0; block < 8; block++) {
            double load = ++streams / BUS_CORES;
            pause_ms(load > 1 ? load : 1);
            streams--;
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
