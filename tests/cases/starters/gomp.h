/* libgomp's entry points as a compiler calls them, and bodies to give them. */
#ifndef GOMP_H
#define GOMP_H

#include "tests/cases/case.h"

#define SIZE 12

/* These cases are built as C++ too. */
#ifdef __cplusplus
#define ENTRY extern "C"
#else
#define ENTRY extern
#endif

typedef void body(void *data);

ENTRY bool GOMP_loop_static_next(long *start, long *end), GOMP_loop_dynamic_next(long *start, long *end),
    GOMP_loop_guided_next(long *start, long *end), GOMP_loop_runtime_next(long *start, long *end);
ENTRY unsigned GOMP_sections_next(void);
ENTRY void GOMP_loop_end_nowait(void), GOMP_sections_end_nowait(void);

/* Each body counts every element of its data once. */
static inline void plain_body(void *hits)
{
    for (int i = omp_get_thread_num(); i < SIZE; i += omp_get_num_threads())
        count((int *)hits + i);
}

static inline void sections_body(void *hits)
{
    for (unsigned section; (section = GOMP_sections_next());)
        count((int *)hits + section - 1);
    GOMP_sections_end_nowait();
}

/* The loops run from 3 * SIZE down to 3, in steps of 3. */
#define BOUNDS 3L * SIZE, 0, -3
#define LOOP_BODY(schedule)                                                                                  \
    static void schedule##_body(void *hits)                                                                  \
    {                                                                                                        \
        for (long start, end; GOMP_loop_##schedule##_next(&start, &end);)                                    \
            for (long i = start; i > end; i -= 3)                                                            \
                count((int *)hits + i / 3 - 1);                                                              \
        GOMP_loop_end_nowait();                                                                              \
    }

LOOP_BODY(static)
LOOP_BODY(dynamic)
LOOP_BODY(guided)
LOOP_BODY(runtime)

#endif
