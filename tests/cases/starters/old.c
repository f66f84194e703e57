/* Calls the six entry points of GCC before 4.9. Their caller runs the first share itself, and then ends
 * the region. */
#include "tests/cases/starters/gomp.h"

typedef void chunked_loop(body *, void *, unsigned team, long start, long end, long step, long chunk);

ENTRY void GOMP_parallel_start(body *, void *, unsigned team), GOMP_parallel_end(void);
ENTRY void GOMP_parallel_sections_start(body *, void *, unsigned team, unsigned count);
ENTRY void GOMP_parallel_loop_runtime_start(body *, void *, unsigned team, long start, long end, long step);
ENTRY chunked_loop GOMP_parallel_loop_static_start, GOMP_parallel_loop_dynamic_start,
    GOMP_parallel_loop_guided_start;

#define RUN(starter, function, ...)                                                                          \
    starter(function, hits, __VA_ARGS__);                                                                    \
    function(hits);                                                                                          \
    GOMP_parallel_end()

static bool nesting;

static void nesting_body(void *outer_hits)
{
    if (nesting) {
        int hits[SIZE] = {0};
        RUN(GOMP_parallel_start, plain_body, 0);
        CHECK(check_and_clear(hits, SIZE, 1));
    }
    plain_body(outer_hits);
}

static void call(bool full)
{
    int hits[SIZE] = {0};
    nesting = full;
    RUN(GOMP_parallel_start, nesting_body, 0);
    RUN(GOMP_parallel_sections_start, sections_body, 0, SIZE);
    RUN(GOMP_parallel_loop_static_start, static_body, 0, BOUNDS, 2);
    RUN(GOMP_parallel_loop_dynamic_start, dynamic_body, 0, BOUNDS, 2);
    RUN(GOMP_parallel_loop_guided_start, guided_body, 0, BOUNDS, 2);
    RUN(GOMP_parallel_loop_runtime_start, runtime_body, 0, BOUNDS);
    CHECK(check_and_clear(hits, SIZE, 6));
}

int main(void)
{
    return run_case(call);
}
