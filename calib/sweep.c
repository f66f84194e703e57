#include "calib/sweep.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "calib/fit.h"
#include "calib/worker_pool.h"
#include "libregul/base/util.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum {
    MAX_ROUNDS = 2 * CALIB_MAX_EVENTS
};

static const int64_t shortest_window_ns = 500 * REGUL_US, usual_window_ns = 8 * REGUL_MS;

/* Each round gives every point one reading on each core count, and counts one of the events. */
struct readings {
    int rounds;
    struct calib_reading (*of)[REGUL_MODEL_COUNTS][MAX_ROUNDS];
};

static void plan_counts(struct calib_sweep *sweep, const struct calib_layout *layout)
{
    int usable = layout->machine.usable;
    sweep->counts = 0;
    for (int cores = 1; cores <= usable; cores++)
        if ((cores & (cores - 1)) == 0 || cores == layout->cores || cores == usable)
            sweep->cores[sweep->counts++] = cores;
}

/* Much larger than the caches, which would keep part of a working set only a few times their size. Each
 * doubling of the cores allocates half of it again, and the total stays within a quarter of the memory. */
static size_t largest_working_set(const struct calib_sweep *sweep, const struct calib_layout *layout)
{
    size_t bytes = MAX(8 * layout->last_level_bytes, 128 * MIB);
    return MIN(MIN(bytes, 4096 * MIB), layout->memory_bytes / 2 / (1 + sweep->counts) / MIB * MIB);
}

static void add_loads(struct calib_sweep *sweep, int delay, size_t bytes)
{
    for (int kernel = 0; kernel < CALIB_KERNEL_COUNT; kernel++)
        sweep->point[sweep->points++].load = (struct calib_load){kernel, delay, bytes};
}

void calib_sweep_plan(struct calib_sweep *sweep, const struct calib_layout *layout, bool quick)
{
    static const int delays[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 128, 256};
    plan_counts(sweep, layout);
    sweep->largest_bytes = largest_working_set(sweep, layout);
    sweep->points = 0;
    for (size_t i = 0; i < REGUL_COUNT(delays); i += quick ? 2 : 1)
        add_loads(sweep, delays[i], sweep->largest_bytes);
    size_t level_one_bytes = layout->cache_levels ? layout->cache_bytes[0] : 32 * KIB;
    size_t smallest_bytes = MAX(level_one_bytes / 4, KIB * layout->machine.usable);
    add_loads(sweep, 0, 2 * smallest_bytes);
    sweep->delay_points = sweep->points;

    double span = (double)sweep->largest_bytes / smallest_bytes;
    int steps = fmin(ceil(log2(span) * (quick ? 0.75 : 2)), CALIB_MAX_SIZE_POINTS / 4.0 - 1);
    for (int step = 0; step <= steps; step++)
        add_loads(sweep, 0, round(smallest_bytes * pow(span, (double)step / steps)));
}

static bool is_measured(const struct calib_sweep *sweep, int point, int count)
{
    return point < sweep->delay_points || count == 0 || count == sweep->counts - 1;
}

static struct calib_pool *start_pool(const struct calib_sweep *sweep, const struct calib_layout *layout)
{
    size_t memory_bytes[CPU_SETSIZE];
    int threads = 0;
    for (int count = 0; count < sweep->counts; count++)
        while (threads < sweep->cores[count])
            memory_bytes[threads++] = sweep->largest_bytes / sweep->cores[count];
    return calib_pool_start(layout->cpu_order, memory_bytes, threads);
}

/* Prefer many short rounds to a few long ones: a disturbance then spoils only one reading of a point. */
static int plan_rounds(const struct calib_sweep *sweep, int64_t budget_ns, int64_t *window_ns)
{
    int trials = sweep->delay_points * sweep->counts + (sweep->points - sweep->delay_points) * 2;
    int64_t windows_ns = budget_ns * 3 / 4 / trials; /* the rest goes to warming up and waking */
    int events = MAX(sweep->events.count, 1);
    int rounds = MIN(MAX(windows_ns / usual_window_ns, 5), CALIB_MAX_EVENTS);
    rounds = (rounds + events - 1) / events * events;
    *window_ns = MAX(windows_ns / rounds, shortest_window_ns);
    return rounds;
}

static void measure(const struct calib_sweep *sweep, struct calib_pool *pool, struct readings *readings,
                    int64_t budget_ns, void (*progress)(double part))
{
    struct calib_trial trial = {0};
    int rounds = plan_rounds(sweep, budget_ns, &trial.window_ns);
    int64_t start_ns = regul_now_ns();
    for (int round = 0; round < rounds; round++) {
        /* On a busy machine the rounds overrun the budget. Stop early, once each event has had a round. */
        if (round >= MAX(sweep->events.count, 1) &&
            (regul_now_ns() - start_ns) / round * (round + 1) > budget_ns * 6 / 5)
            break;
        trial.event =
            sweep->events.count ? calib_event_counter(&sweep->events.at[round % sweep->events.count]) : NULL;
        for (int point = 0; point < sweep->points; point++) {
            progress((round + (double)point / sweep->points) / rounds);
            trial.load = sweep->point[point].load;
            for (int count = 0; count < sweep->counts; count++) {
                trial.cores = sweep->cores[count];
                readings->of[point][count][round] = is_measured(sweep, point, count)
                                                        ? calib_pool_measure(pool, &trial)
                                                        : (struct calib_reading){NAN, NAN, NAN};
            }
        }
        readings->rounds++;
    }
    progress(1);
}

static void summarise(struct calib_sweep *sweep, const struct readings *readings, int index, int count)
{
    struct calib_point *point = &sweep->point[index];
    const struct calib_reading *these = readings->of[index][count], *serial = readings->of[index][0];
    double values[MAX_ROUNDS];
    for (int round = 0; round < readings->rounds; round++)
        values[round] = these[round].bytes_per_ns;
    point->bytes_per_ns[count] = calib_quantile(values, readings->rounds, 0.5);
    /* Readings of one round lie close in time, so a slow drift of the machine cancels in their ratio. */
    for (int round = 0; round < readings->rounds; round++)
        values[round] = these[round].bytes_per_ns / serial[round].bytes_per_ns;
    point->speedup[count] = calib_quantile(values, readings->rounds, 0.5);
    for (int event = 0; event < sweep->events.count; event++) {
        int taken = 0;
        for (int round = event; round < readings->rounds; round += sweep->events.count)
            values[taken++] = these[round].rate;
        point->rate[event][count] = calib_quantile(values, taken, 0.5);
    }
}

static double mean_cpu_part(const struct calib_sweep *sweep, const struct readings *readings)
{
    double sum = 0;
    for (int point = 0; point < sweep->points; point++)
        for (int round = 0; round < readings->rounds; round++)
            sum += readings->of[point][sweep->counts - 1][round].cpu_part;
    return sum / sweep->points / readings->rounds;
}

int calib_sweep_run(struct calib_sweep *sweep, const struct calib_layout *layout, int64_t budget_ns,
                    void (*progress)(double part))
{
    struct readings readings = {.of = calloc(sweep->points, sizeof *readings.of)};
    struct calib_pool *pool = readings.of ? start_pool(sweep, layout) : NULL;
    int result = pool ? 0 : -errno;
    if (pool) {
        measure(sweep, pool, &readings, budget_ns, progress);
        calib_pool_end(pool);
        for (int point = 0; point < sweep->points; point++)
            for (int count = 0; count < sweep->counts; count++)
                summarise(sweep, &readings, point, count);
        sweep->cpu_part = mean_cpu_part(sweep, &readings);
    }
    free(readings.of);
    return result;
}
