/* two_phases PROGRESS triad|atomics|short|wandering [JOB_PID MIN_GAIN]
 * Alternates a compute loop with a poor one. With the last two arguments it is the oracle. It then first
 * times both loops, outside the benchmark's time. It gives a loop one thread if the second adds less than
 * MIN_GAIN, and lets the job run during those phases. */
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
#define WANDERING_CALLS 35 /* in a cycle of its speedup */
#define REHEARSALS 3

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

/* Its work is split unevenly, so that its speedup drifts between 1.55 and 1.85. */
static void wandering(void)
{
    static long calls;
    const long steps = 4000;
    double speedup =
        1.55 + 0.6 * (double)labs(calls++ % WANDERING_CALLS - WANDERING_CALLS / 2) / WANDERING_CALLS;
    const long bounds[] = {0, (long)((double)steps / speedup), steps};
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int part = 0; part < 2; part++)
        for (long i = bounds[part]; i < bounds[part + 1]; i++)
            sum += compute_step(result + i);
    result = sum;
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
    {"wandering", wandering, WANDERING_CALLS, 0},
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

static void use_threads(pid_t job, int threads)
{
    omp_set_num_threads(threads);
    if (job <= 0 || kill(job, threads == 1 ? SIGCONT : SIGSTOP) < 0)
        errx(1, "cannot signal job %d", (int)job);
}

static int ascending(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

/* As regul does, it compares one thread beside the job with two threads alone. It must do so in this process,
 * because the speed of the triad depends on the pages that a process has been given. */
static int choose_threads(const struct loop *loop, pid_t job, double min_gain, struct progress *progress)
{
    double seconds[2][REHEARSALS];
    for (int turn = 0; turn < REHEARSALS; turn++)
        for (int threads = 1; threads <= 2; threads++) {
            use_threads(job, threads);
            seconds[threads - 1][turn] = run_phase(loop);
        }
    for (int i = 0; i < 2; i++)
        qsort(seconds[i], REHEARSALS, sizeof(double), ascending);
    double one = seconds[0][REHEARSALS / 2], two = seconds[1][REHEARSALS / 2];
    progress->serial_seconds += ALTERNATIONS * one;
    return one / two - 1 < min_gain ? 1 : 2;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5)
        errx(2, "usage: two_phases PROGRESS triad|atomics|short|wandering [JOB_PID MIN_GAIN]");
    struct progress *progress = open_progress(argv[1]);
    const struct loop *loops[2] = {&compute_phase, find_poor_phase(argv[2])};
    pid_t job = argc == 5 ? (pid_t)strtol(argv[3], NULL, 10) : 0;
    uint64_t steps_before = progress->steps;
    fill_arrays(loops[1]->elements);
    int threads[2] = {0};
    if (argc == 5) {
        double start = omp_get_wtime();
        for (int phase = 0; phase < 2; phase++)
            threads[phase] = choose_threads(loops[phase], job, strtod(argv[4], NULL), progress);
        progress->rehearsal_seconds = omp_get_wtime() - start;
        steps_before = progress->steps;
    }
    for (int turn = 0; turn < ALTERNATIONS; turn++)
        for (int phase = 0; phase < 2; phase++) {
            if (argc == 5)
                use_threads(job, threads[phase]);
            run_phase(loops[phase]);
        }
    progress->steps_during_program = progress->steps - steps_before;
    printf("%" PRIx64 " %g %g\n", result, a[SMALL - 1], a[LARGE - 1]);
}
