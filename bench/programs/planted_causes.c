/* planted_causes FUNCTION SIZE SECONDS: calls one parallel region for that long. Each function has one reason
 * not to scale, or none. SIZE is a call's work, in steps of a few nanoseconds. */
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUS_CORES 1.2 /* that the imitated memory bus can feed */
#define BLOCKS 64

static double compute(long steps)
{
    double value = 1;
    for (long i = 0; i < steps; i++) {
        value = value * 0.999 + 1;
        __asm__ volatile("" : "+g"(value));
    }
    return value;
}

static void arithmetic(long size)
{
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++)
        compute(size / BLOCKS);
}

/* The blocks differ, but the schedule evens them out. */
static void dynamic(long size)
{
#pragma omp parallel for schedule(dynamic)
    for (int block = BLOCKS; block > 0; block--)
        compute(2 * size * block / BLOCKS / BLOCKS);
}

static void triangle(long size)
{
#pragma omp parallel for schedule(static)
    for (int block = 0; block < BLOCKS; block++)
        compute(2 * size * block / BLOCKS / BLOCKS);
}

/* Over the whole run, all threads have the same work. */
static void rotating(long size)
{
    static int call;
    call++;
#pragma omp parallel
    compute(omp_get_thread_num() == call % omp_get_num_threads() ? size : size / 8);
}

static void critical(long size)
{
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++) {
#pragma omp critical
        compute(size / BLOCKS);
    }
}

static void atomics(long size)
{
    static long hits[8];
#pragma omp parallel for
    for (long i = 0; i < size; i++) {
#pragma omp atomic
        hits[i % 8]++;
    }
}

static void serial(long size)
{
    compute(4 * size);
    arithmetic(size);
}

static void tiny(long size)
{
#pragma omp parallel
    compute(size / omp_get_num_threads());
}

static void crowd(long size)
{
#pragma omp parallel num_threads(4 * omp_get_num_procs())
    compute(size / omp_get_num_threads());
}

/* Whether a few cores fill a real bus depends on the machine, so this one is imitated. */
static void bus(long size)
{
    static atomic_int streams;
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++) {
        double load = ++streams / BUS_CORES;
        compute((long)((double)size / BLOCKS * (load > 1 ? load : 1)));
        streams--;
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*call)(long);
    } functions[] = {
        {"arithmetic", arithmetic}, {"dynamic", dynamic}, {"triangle", triangle}, {"rotating", rotating},
        {"critical", critical},     {"atomics", atomics}, {"serial", serial},     {"tiny", tiny},
        {"crowd", crowd},           {"bus", bus}};
    for (size_t i = 0; argc == 4 && i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(argv[1], functions[i].name) != 0)
            continue;
        long size = strtol(argv[2], NULL, 10);
        for (double end = omp_get_wtime() + strtod(argv[3], NULL); omp_get_wtime() < end;)
            functions[i].call(size);
        return 0;
    }
    fputs("usage: planted_causes FUNCTION SIZE SECONDS\n", stderr);
    return 2;
}
