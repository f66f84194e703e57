/* Every schedule runs each iteration once, whatever the loop's type, direction and bounds. */
#include <limits.h>

#include "tests/cases/case.h"

#define SIZE 101
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/* No barrier separates these loops, so one thread can be many loops ahead of another. */
#define LOOPS(...)                                                                                           \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                                             \
    for (int i = 0; i < size; i++)                                                                           \
        count(&hits[i]);                                                                                     \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                                             \
    for (long i = 3L * size - 1; i >= 0; i -= 3)                                                             \
        count(&hits[i / 3]);                                                                                 \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                                             \
    for (unsigned long long i = huge; i < huge + size; i++)                                                  \
        count(&hits[i - huge]);                                                                              \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                                             \
    for (unsigned long long i = huge + 2ULL * size; i > huge; i -= 2)                                        \
        count(&hits[(i - huge) / 2 - 1]);                                                                    \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                                             \
    for (long i = LONG_MAX - size; i < LONG_MAX; i++)                                                        \
    count(&hits[LONG_MAX - 1 - i])

enum {
    FORMS = 5,
    SCHEDULES = 11
};

static int hits[SIZE];
static volatile unsigned long long beyond_long = ULLONG_MAX - 100000;

static void every_schedule(int size)
{
    unsigned long long huge = beyond_long;
    LOOPS(static);
    LOOPS(static, 3);
    LOOPS(auto);
    LOOPS(dynamic);
    LOOPS(dynamic, 7);
    LOOPS(monotonic : dynamic, 2);
    LOOPS(guided);
    LOOPS(monotonic : guided, 5);
    LOOPS(runtime);
    LOOPS(monotonic : runtime);
    LOOPS(nonmonotonic : runtime);
}

static void call(bool full)
{
    static const int sizes[] = {SIZE, 0, 1, 5};
    static int turn;
    int size = full ? sizes[turn++ % 4] : 0, last = -1;
    long sum = 0;
#pragma omp parallel
    if (full) {
        every_schedule(size);
#pragma omp for collapse(2) schedule(monotonic : dynamic, 4) lastprivate(last) reduction(+ : sum)
        for (int i = 0; i < 7; i++)
            for (int j = 0; j < 9; j++)
                sum += last = 9 * i + j;
    }
    CHECK(!full || (last == 62 && sum == 62 * 63 / 2));
    CHECK(check_and_clear(hits, size, FORMS * SCHEDULES) && check_and_clear(hits, SIZE, 0));
}

int main(void)
{
    return run_case(call);
}
