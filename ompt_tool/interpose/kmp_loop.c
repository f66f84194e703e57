/* libomp's loops, for the shares that regul serves. Its bounds are inclusive. */
#include "libregul/base/util.h"
#include "ompt_tool/interpose/kmp.h"

enum {
    KMP_STATIC_CHUNKED = 33,
    KMP_STATIC = 34,
    KMP_DYNAMIC_CHUNKED = 35,
    KMP_RUNTIME = 37,
    KMP_AUTO = 38,
    KMP_STATIC_SIMD = 45,
    KMP_RUNTIME_SIMD = 47,
    KMP_MODIFIERS = 3 << 29, /* monotonic and nonmonotonic */
};

#define DESCRIBE(kind, lower, upper, step, chunk)                                                            \
    (struct loop)                                                                                            \
    {                                                                                                        \
        kind, count_of((step) > 0 ? (lower) > (upper) : (lower) < (upper), lower, upper, step),              \
            (uint64_t)MAX(chunk, 0), (uint64_t)(lower), (uint64_t)(step), 0                                  \
    }

static uint64_t count_of(bool empty, uint64_t lower, uint64_t upper, int64_t step)
{
    if (empty || step == 0)
        return 0;
    uint64_t span = step > 0 ? upper - lower : lower - upper,
             length = step > 0 ? (uint64_t)step : -(uint64_t)step;
    return (length == 1 ? span : span / length) + 1;
}

/* The others belong to ordered loops, to distribute, and to runtimes that are newer than regul. */
static bool serves_static(int32_t schedule)
{
    schedule &= ~KMP_MODIFIERS;
    return schedule == KMP_STATIC_CHUNKED || schedule == KMP_STATIC || schedule == KMP_STATIC_SIMD;
}

static bool serves_dispatched(struct share *share, int32_t schedule)
{
    schedule &= ~KMP_MODIFIERS;
    return share->in_loop = (schedule >= KMP_STATIC_CHUNKED && schedule <= KMP_AUTO) ||
                            (schedule >= KMP_STATIC_SIMD && schedule <= KMP_RUNTIME_SIMD);
}

static enum loop_kind dispatched_kind(int32_t schedule)
{
    switch (schedule & ~KMP_MODIFIERS) {
    case KMP_STATIC_CHUNKED:
    case KMP_STATIC:
    case KMP_STATIC_SIMD:
        return LOOP_STATIC;
    case KMP_DYNAMIC_CHUNKED:
        return LOOP_DYNAMIC;
    case KMP_RUNTIME:
    case KMP_RUNTIME_SIMD:
        return LOOP_RUNTIME;
    default:
        return LOOP_GUIDED;
    }
}

/* A share's first part of a static loop, in iterations. The compiled code adds the stride for the next. */
struct static_part {
    uint64_t first, last, stride; /* it is empty if first equals last */
    bool has_final_iteration;
};

static struct static_part static_part(const struct share *share, int32_t schedule, const struct loop *loop)
{
    uint64_t count = loop->count, size = share->size, number = share->number, chunk = MAX(loop->chunk, 1);
    schedule &= ~KMP_MODIFIERS;
    if (size > 1 && schedule == KMP_STATIC_SIMD) /* one part each, a multiple of the vector length */
        chunk = ((count + size - 1) / size + chunk - 1) & ~(chunk - 1);
    if (size > 1 && (schedule == KMP_STATIC_CHUNKED || schedule == KMP_STATIC_SIMD)) {
        chunk = MIN(chunk, count);
        uint64_t chunks = (count - 1) / chunk + 1, first = MIN(number * chunk, count);
        uint64_t last = first == count ? first : chunks > size ? first + chunk : MIN(first + chunk, count);
        return (struct static_part){first, last, chunk * MIN(size, chunks), number == (chunks - 1) % size};
    }
    uint64_t first, last;
    share_even_part(share, count, &first, &last);
    return (struct static_part){first, last, count, first < last && last == count};
}

#define LOOP(unused, suffix, type, step_type)                                                                \
    WRAPPER(void, __kmpc_for_static_init_##suffix, struct kmp_location *location, int32_t thread_id,         \
            int32_t schedule, int32_t *final, __typeof__(type) *lower, __typeof__(type) *upper,              \
            __typeof__(step_type) *stride, step_type step, step_type chunk)                                  \
    {                                                                                                        \
        SERVE_IF(serves_static(schedule), __kmpc_for_static_init_##suffix, location, thread_id, schedule,    \
                 final, lower, upper, stride, step, chunk);                                                  \
        struct loop loop = DESCRIBE(LOOP_STATIC, *lower, *upper, step, chunk);                               \
        struct static_part part =                                                                            \
            loop.count ? static_part(share, schedule, &loop) : (struct static_part){.stride = 1};            \
        if (loop.count) {                                                                                    \
            *lower = (type)(loop.start + part.first * loop.step);                                            \
            *upper = (type)(loop.start + (part.last - 1) * loop.step);                                       \
        }                                                                                                    \
        *stride = (step_type)(part.stride * loop.step);                                                      \
        if (final)                                                                                           \
            *final = part.has_final_iteration;                                                               \
    }                                                                                                        \
    WRAPPER(void, __kmpc_dispatch_init_##suffix, struct kmp_location *location, int32_t thread_id,           \
            int32_t schedule, type lower, type upper, step_type step, step_type chunk)                       \
    {                                                                                                        \
        SERVE_IF(serves_dispatched(share, schedule), __kmpc_dispatch_init_##suffix, location, thread_id,     \
                 schedule, lower, upper, step, chunk);                                                       \
        chunk = (schedule & ~KMP_MODIFIERS) == KMP_STATIC ? 0 : chunk;                                       \
        serve_begin_loop(share, DESCRIBE(dispatched_kind(schedule), lower, upper, step, chunk));             \
    }                                                                                                        \
    WRAPPER(int, __kmpc_dispatch_next_##suffix, struct kmp_location *location, int32_t thread_id,            \
            int32_t *final, __typeof__(type) *lower, __typeof__(type) *upper, __typeof__(step_type) *step)   \
    {                                                                                                        \
        SERVE_IF(share->in_loop, __kmpc_dispatch_next_##suffix, location, thread_id, final, lower, upper,    \
                 step);                                                                                      \
        uint64_t first, last;                                                                                \
        share->in_loop = share_next_chunk(share, &first, &last);                                             \
        if (!share->in_loop)                                                                                 \
            return 0;                                                                                        \
        *lower = (type)(share->loop.start + first * share->loop.step);                                       \
        *upper = (type)(share->loop.start + (last - 1) * share->loop.step);                                  \
        if (step)                                                                                            \
            *step = (step_type)share->loop.step;                                                             \
        if (final)                                                                                           \
            *final = last == share->loop.count;                                                              \
        return 1;                                                                                            \
    }

KMP_COUNTERS(LOOP, )
