/* Turns libgomp's description of a loop or of sections into a share's. */
#pragma once

#include "ompt_tool/fold/share.h"

/* For the schedule tables: a loop's chunk size as a parameter, an argument and a value. */
#define CHUNKED_PARAMETER(type) type chunk,
#define UNCHUNKED_PARAMETER(type)
#define CHUNKED_ARGUMENT chunk,
#define UNCHUNKED_ARGUMENT
#define CHUNKED_VALUE chunk
#define UNCHUNKED_VALUE 0

static inline struct loop gomp_loop(enum loop_kind kind, bool up, bool empty, uint64_t start, uint64_t end,
                                    uint64_t step, uint64_t chunk)
{
    uint64_t count = empty || step == 0 ? 0
                     : up               ? (end - start - 1) / step + 1
                                        : (start - end - 1) / -step + 1;
    return (struct loop){kind, count, chunk, start, step, end};
}

static inline struct loop gomp_signed_loop(enum loop_kind kind, long start, long end, long step, long chunk)
{
    return gomp_loop(kind, step > 0, step > 0 ? start >= end : start <= end, start, end, step,
                     chunk > 0 ? chunk : 0);
}

static inline struct loop gomp_sections(unsigned count)
{
    return (struct loop){.kind = LOOP_DYNAMIC, .count = count};
}
