/* Threads that are bound to their CPUs, own their memory, and run a kernel together for a set time. */
#ifndef REGUL_CALIB_WORKER_POOL_H
#define REGUL_CALIB_WORKER_POOL_H

#include <stdint.h>

#include "calib/kernels.h"

struct calib_pool;

struct calib_trial {
    struct calib_load load;
    int cores;
    int64_t window_ns; /* that is timed, after a quarter as much to fill the caches and the memory's queues */
    const char *event; /* to count meanwhile, or NULL. The name must outlive the crew */
};

struct calib_reading {
    double bytes_per_ns; /* of all cores */
    double rate;         /* events a nanosecond on one of them, or NAN if they were not counted */
    double cpu_part;     /* of the time that the threads had their CPUs: below 1 on a busy machine */
};

/* Starts a thread on each CPU. Thread i gets memory_bytes[i], which must hold its part of any working set
 * that it will take part in. Returns NULL with errno set. */
struct calib_pool *calib_pool_start(const int *cpus, const size_t *memory_bytes, int threads);

/* Runs a trial on the crew's first threads. */
struct calib_reading calib_pool_measure(struct calib_pool *pool, const struct calib_trial *trial);

void calib_pool_end(struct calib_pool *pool);

#endif
