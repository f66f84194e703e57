/* Estimates the load that regul does not manage: the busy time of the daemon's CPUs, less that of its
 * programs and jobs. Everything here needs the state lock, and only the scheduler thread changes it. */
#pragma once

#include <stdint.h>

extern struct other_load {
    double cores;
    int whole_cores; /* how many the scheduler leaves to that load */
} other_load;

/* Samples /proc/stat. managed_ns is the CPU time of programs and jobs since the last call. */
void load_measure(int64_t managed_ns);

/* Updates the estimate from one sample. It is separate from load_measure for the tests. */
void load_add_sample(int64_t other_ns, int64_t idle_ns, int64_t elapsed_ns);

/* Subtracts a program that has just connected from the samples so far, so that it is not counted twice. */
void load_exclude_process(int64_t cpu_ns, int64_t age_ns);
