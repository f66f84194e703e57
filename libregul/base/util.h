/* The clock, and the small helpers that every folder needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */
#include <sys/types.h>
#include <time.h>

#define REGUL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Removes the parentheses from a macro argument: REGUL_LIST (a, b) gives a, b. */
#define REGUL_LIST(...) __VA_ARGS__

#define REGUL_US INT64_C(1000)
#define REGUL_MS INT64_C(1000000)
#define REGUL_SECOND INT64_C(1000000000)

/* NaN is within no range. */
static inline bool regul_within(double value, double least, double most)
{
    return value >= least && value <= most;
}

static inline int64_t regul_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * REGUL_SECOND + now.tv_nsec;
}

static inline int64_t regul_now_ns(void)
{
    return regul_clock_ns(CLOCK_MONOTONIC);
}

/* Reads the start of a file into text and ends it with a zero. Returns its length, or -errno. */
ssize_t regul_read_file(const char *path, char *text, size_t size);
ssize_t regul_read_file_at(int dir_fd, const char *path, char *text, size_t size);
