/* Calls ten of libgomp's entry points that run a whole region. tasks/task_reductions.c calls the eleventh. */
#include "tests/cases/starters/gomp.h"

typedef void chunked_loop(body *, void *, unsigned team, long start, long end, long step, long chunk,
                          unsigned flags);
typedef void runtime_loop(body *, void *, unsigned team, long start, long end, long step, unsigned flags);

ENTRY void GOMP_parallel(body *, void *, unsigned team, unsigned flags);
ENTRY void GOMP_parallel_sections(body *, void *, unsigned team, unsigned count, unsigned flags);
ENTRY chunked_loop GOMP_parallel_loop_static, GOMP_parallel_loop_dynamic, GOMP_parallel_loop_guided,
    GOMP_parallel_loop_nonmonotonic_dynamic, GOMP_parallel_loop_nonmonotonic_guided;
ENTRY runtime_loop GOMP_parallel_loop_runtime, GOMP_parallel_loop_nonmonotonic_runtime,
    GOMP_parallel_loop_maybe_nonmonotonic_runtime;
ENTRY bool GOMP_loop_nonmonotonic_dynamic_next(long *, long *),
    GOMP_loop_nonmonotonic_guided_next(long *, long *), GOMP_loop_nonmonotonic_runtime_next(long *, long *),
    GOMP_loop_maybe_nonmonotonic_runtime_next(long *, long *);

LOOP_BODY(nonmonotonic_dynamic)
LOOP_BODY(nonmonotonic_guided)
LOOP_BODY(nonmonotonic_runtime)
LOOP_BODY(maybe_nonmonotonic_runtime)

static void call(bool full)
{
    int hits[SIZE] = {0}, chunk = full ? 5 : 1;
    GOMP_parallel(plain_body, hits, 0, 0);
    GOMP_parallel_sections(sections_body, hits, 0, SIZE, 0);
    GOMP_parallel_loop_static(static_body, hits, 0, BOUNDS, full ? 5 : 0, 0);
    GOMP_parallel_loop_dynamic(dynamic_body, hits, 0, BOUNDS, chunk, 0);
    GOMP_parallel_loop_guided(guided_body, hits, 0, BOUNDS, chunk, 0);
    GOMP_parallel_loop_nonmonotonic_dynamic(nonmonotonic_dynamic_body, hits, 0, BOUNDS, chunk, 0);
    GOMP_parallel_loop_nonmonotonic_guided(nonmonotonic_guided_body, hits, 0, BOUNDS, chunk, 0);
    GOMP_parallel_loop_runtime(runtime_body, hits, 0, BOUNDS, 0);
    GOMP_parallel_loop_nonmonotonic_runtime(nonmonotonic_runtime_body, hits, 0, BOUNDS, 0);
    GOMP_parallel_loop_maybe_nonmonotonic_runtime(maybe_nonmonotonic_runtime_body, hits, 0, BOUNDS, 0);
    CHECK(check_and_clear(hits, SIZE, 10));
}

int main(void)
{
    return run_case(call);
}
