/* A pool of pinned threads that run a kernel together on their own memory. Not thread-safe. */
#pragma once

#include <stdint.h>

#include "calib/kernels.h"

struct calib_pool;

struct calib_trial {
    struct calib_load load;
    int cores;
    int64_t window_ns; /* the timed span; a warm-up of a quarter as long comes first */
    const char *event; /* the event to count, or NULL. The name must outlive the pool */
};

struct calib_reading {
    double bytes_per_ns; /* of all cores */
    double rate;         /* events per nanosecond and core, or NAN if they were not counted */
    double cpu_part;     /* the threads' CPU time over the elapsed time: below 1 on a busy machine */
};

/* Starts a thread on each CPU. Thread i allocates memory_bytes[i], which must be enough for its part of any
 * trial's working set. Returns NULL and sets errno on failure. */
struct calib_pool *calib_pool_start(const int *cpus, const size_t *memory_bytes, int threads);

/* Runs a trial on the pool's first trial->cores threads. */
struct calib_reading calib_pool_measure(struct calib_pool *pool, const struct calib_trial *trial);

void calib_pool_end(struct calib_pool *pool);
