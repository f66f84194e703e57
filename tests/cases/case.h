/* The frame of a self-checking case. A case has one region, which is quick until it is told to be awkward. It
 * prints "ok", or the check that failed. This header imports nothing that could bar carry. */
#ifndef CASE_H
#define CASE_H

#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_TEAM 64
#define AWKWARD_CALLS 3

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(1);
}

/* With none, the region is awkward from its first call. */
static inline int quick_calls(void)
{
    const char *text = getenv("QUICK_CALLS");
    return text ? atoi(text) : 2000;
}

/* The last calls show that whatever the awkward ones upset has been put right. */
static inline void rehearse(void (*call)(bool awkward))
{
    for (int left = quick_calls(); left > 0; left--)
        call(false);
    for (int i = 0; i < AWKWARD_CALLS; i++)
        call(true);
    for (int i = 0; i < 10; i++)
        call(false);
    call(true);
}

static inline int run_case(void (*call)(bool awkward))
{
    rehearse(call);
    puts("ok");
    return 0;
}

static inline void count(int *counter)
{
    __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
}

/* Checks that each counter has the value, and clears it. */
static inline bool take_all(int *counters, int size, int value)
{
    bool right = true;
    for (int i = 0; i < size; i++) {
        right = right && counters[i] == value;
        counters[i] = 0;
    }
    return right;
}

#endif
