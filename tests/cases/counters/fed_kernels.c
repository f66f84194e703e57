/* Linked into a copy of regul, where it wraps the kernels and feeds the simulated counter with the bytes that
 * they move. As with a counter of cache misses, a working set that fits the cache feeds nothing.
 *
 * With SIMULATED_MEMORY set, it also replaces the kernels' clock, so that a loaded machine gives the same
 * sweep as an idle one. The speedup then falls along a known line of the rate, and two more events are
 * published: one that saturates, and one that has nothing to do with memory. */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "calib/worker_pool.h"
#include "libregul/base/util.h"
#include "tests/cases/counters/fed_counter.h"

size_t __real_calib_kernel_step(const struct calib_load *load, struct calib_slice *slice);
struct calib_reading __real_calib_pool_measure(struct calib_pool *pool, const struct calib_trial *trial);
int __real_clock_gettime(clockid_t clock, struct timespec *now);
__typeof__(__real_calib_kernel_step) __wrap_calib_kernel_step;
__typeof__(__real_calib_pool_measure) __wrap_calib_pool_measure;
__typeof__(__real_clock_gettime) __wrap_clock_gettime;

enum {
    CACHED_BYTES = 8 << 20,
    STEP_BYTES = 100000
};

static bool simulated;
static int running_cores = 1;
static __thread bool main_thread;
static __thread int64_t simulated_ns;
static __thread long long capped_events, random_events;
static __thread unsigned short seed[3];

static long long read_capped(void *unused)
{
    (void)unused;
    return capped_events;
}

static long long read_random(void *unused)
{
    (void)unused;
    return random_events;
}

__attribute__((constructor)) static void publish(void)
{
    papi_handle_t handle = publish_fed_counter();
    simulated = getenv("SIMULATED_MEMORY");
    main_thread = true;
    if (simulated) {
        papi_sde_register_counter_cb(handle, "CAPPED", PAPI_SDE_INSTANT, PAPI_SDE_long_long, read_capped,
                                     NULL);
        papi_sde_register_counter_cb(handle, "RANDOM", PAPI_SDE_INSTANT, PAPI_SDE_long_long, read_random,
                                     NULL);
    }
}

/* A load that puts a pressure of p on memory has a speedup of 1 + (cores - 1) * (1 - 0.9 p), and the counter
 * rises by p bytes per nanosecond. */
static size_t simulate_step(const struct calib_load *load)
{
    double pressure =
        load->working_set_bytes > CACHED_BYTES ? (1 - 0.05 * load->kernel) / (1 + load->delay / 8.0) : 0;
    double speedup = 1 + (running_cores - 1) * (1 - 0.9 * pressure);
    int64_t step_ns = STEP_BYTES * running_cores / speedup * (0.95 + 0.1 * erand48(seed));
    simulated_ns += step_ns;
    fed_bytes += pressure * step_ns;
    capped_events += fmin(pressure, 0.3) * step_ns;
    random_events += (load->delay * 37 + load->kernel * 11) % 7 * step_ns;
    return STEP_BYTES;
}

size_t __wrap_calib_kernel_step(const struct calib_load *load, struct calib_slice *slice)
{
    if (simulated)
        return simulate_step(load);
    size_t bytes = __real_calib_kernel_step(load, slice);
    fed_bytes += load->working_set_bytes > CACHED_BYTES ? bytes : 0;
    return bytes;
}

struct calib_reading __wrap_calib_pool_measure(struct calib_pool *pool, const struct calib_trial *trial)
{
    running_cores = trial->cores;
    return __real_calib_pool_measure(pool, trial);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!simulated || main_thread)
        return __real_clock_gettime(clock, now);
    *now = (struct timespec){simulated_ns / REGUL_SECOND, simulated_ns % REGUL_SECOND};
    return 0;
}
