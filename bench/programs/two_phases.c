/* two_phases PROGRESS triad|atomics|short [JOB_PID COMPUTE_THREADS POOR_THREADS]
 * Alternates a compute loop with a poor one. With the last three arguments it is the oracle: it sets each
 * phase's threads itself, and lets the job run during a phase that has one. */
#include <inttypes.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/programs/compute.h"
#include "bench/programs/progress.h"

#define ALTERNATIONS 5
#define LARGE (8 << 20) /* three such arrays exceed any two cores' caches */
#define SMALL 256

static double a[LARGE], b[LARGE], c[LARGE];
static uint64_t result;

static void compute(void)
{
    result = compute_loop(result, 4000);
}

static void triad_of(long size)
{
#pragma omp parallel for
    for (long i = 0; i < size; i++)
        a[i] = b[i] + 3 * c[i];
}

static void large_triad(void)
{
    triad_of(LARGE);
}

static void small_triad(void)
{
    triad_of(SMALL);
}

static void atomics(void)
{
#pragma omp parallel for
    for (long i = 0; i < 100000; i++) {
#pragma omp atomic
        result += i;
    }
}

struct loop {
    const char *name;
    void (*call)(void);
    long calls; /* in a phase, which takes about 0.2 s */
    long elements;
};

static const struct loop compute_phase = {"compute", compute, 50, 0};
static const struct loop poor_phases[] = {
    {"triad", large_triad, 20, LARGE},
    {"atomics", atomics, 250, 0},
    {"short", small_triad, 200000, SMALL},
};

static const struct loop *find_poor_phase(const char *name)
{
    for (size_t i = 0; i < sizeof poor_phases / sizeof *poor_phases; i++)
        if (strcmp(name, poor_phases[i].name) == 0)
            return &poor_phases[i];
    errx(2, "there is no loop '%s'", name);
}

static void fill_arrays(long elements)
{
#pragma omp parallel for
    for (long i = 0; i < elements; i++)
        a[i] = b[i] = c[i] = (double)i;
}

static double run_phase(const struct loop *loop)
{
    double start = omp_get_wtime();
    for (long call = 0; call < loop->calls; call++)
        loop->call();
    return omp_get_wtime() - start;
}

static void act_as_oracle(const char *job, const char *threads)
{
    int count = (int)strtol(threads, NULL, 10);
    pid_t pid = (pid_t)strtol(job, NULL, 10);
    omp_set_num_threads(count);
    if (pid <= 0 || kill(pid, count == 1 ? SIGCONT : SIGSTOP) < 0)
        errx(1, "cannot signal job %s", job);
}

static int ascending(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 6)
        errx(2, "usage: two_phases PROGRESS triad|atomics|short [JOB_PID COMPUTE_THREADS POOR_THREADS]");
    struct progress *progress = open_progress(argv[1]);
    const struct loop *loops[2] = {&compute_phase, find_poor_phase(argv[2])};
    uint64_t steps_before = progress->steps;
    fill_arrays(loops[1]->elements);
    double seconds[2][ALTERNATIONS];
    for (int turn = 0; turn < ALTERNATIONS; turn++) {
        for (int phase = 0; phase < 2; phase++) {
            if (argc == 6)
                act_as_oracle(argv[3], argv[4 + phase]);
            seconds[phase][turn] = run_phase(loops[phase]);
        }
    }
    progress->steps_during_program = progress->steps - steps_before;
    for (int phase = 0; phase < 2; phase++) {
        qsort(seconds[phase], ALTERNATIONS, sizeof(double), ascending);
        progress->phase_seconds[phase] = seconds[phase][ALTERNATIONS / 2];
    }
    printf("%" PRIx64 " %g %g\n", result, a[SMALL - 1], a[LARGE - 1]);
}
