/* What every self-checking test program shares. Such a program prints "ok", or the check that failed.
 *
 * The program supplies call(full), which starts its region once. A quick call, with 'full' false, does
 * next to nothing, so that regul learns to fold the region. A full call does what the program is there to
 * test. */
#ifndef CASE_H
#define CASE_H

#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_TEAM 64
#define FULL_CALLS 3

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(1);
}

/* The number of quick calls before the first full one. With 0, regul meets the full call unprepared. */
static inline int quick_calls(void)
{
    const char *text = getenv("QUICK_CALLS");
    return text ? atoi(text) : 2000;
}

/* The calls after the first full ones check that those left the runtime and regul in order. */
static inline void make_calls(void (*call)(bool full))
{
    for (int left = quick_calls(); left > 0; left--)
        call(false);
    for (int i = 0; i < FULL_CALLS; i++)
        call(true);
    for (int i = 0; i < 10; i++)
        call(false);
    call(true);
}

static inline int run_case(void (*call)(bool full))
{
    make_calls(call);
    puts("ok");
    return 0;
}

static inline void count(int *counter)
{
    __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
}

/* Returns whether every counter had the value. */
static inline bool check_and_clear(int *counters, int size, int value)
{
    bool right = true;
    for (int i = 0; i < size; i++) {
        right = right && counters[i] == value;
        counters[i] = 0;
    }
    return right;
}

#endif
