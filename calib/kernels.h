/* The four STREAM kernels, with a delay after each cache line that sets their demand for memory bandwidth. */
#pragma once

#include <stddef.h>

enum calib_kernel {
    CALIB_COPY,
    CALIB_SCALE,
    CALIB_ADD,
    CALIB_TRIAD,
    CALIB_KERNEL_COUNT,
};

extern const char *const calib_kernel_names[CALIB_KERNEL_COUNT];

struct calib_load {
    enum calib_kernel kernel;
    int delay;                /* dependent multiplications, of about three cycles each */
    size_t working_set_bytes; /* of all threads together */
};

/* One thread's part of a working set. */
struct calib_slice {
    double *memory; /* aligned to a cache line */
    size_t bytes;
    size_t next_line; /* each step resumes here, so that a large slice is never read from cache */
};

/* Runs the kernel for some microseconds. Returns the bytes that it read and wrote, as STREAM counts them. */
size_t calib_kernel_step(const struct calib_load *load, struct calib_slice *slice);
