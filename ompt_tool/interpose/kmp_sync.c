/* libomp's barriers, single and master constructs and reductions, for the shares that regul serves. */
#include "libregul/base/guard.h"
#include "ompt_tool/control/barrier_interval.h"
#include "ompt_tool/fold/sampling.h"
#include "ompt_tool/interpose/kmp.h"

#define KMP_ATOMIC_REDUCE 0x10 /* in a location's flags: the compiler has code for it */
#define LARGEST_TEAM_WITHOUT_TREE 4
#define TREE_BRANCHES GUARD(carry_sum_order, 2)

/* What __kmpc_reduce tells the compiled code to do with its partial result. */
enum {
    DO_NOTHING,
    DO_COMBINE,
    DO_ATOMIC
};
enum {
    REDUCING_ALONE,
    REDUCING_IN_CRITICAL
};

typedef void combiner(void *into, void *from);

#define PLAIN(type, name, statement)                                                                         \
    WRAPPER(type, name, struct kmp_location *location, int32_t thread_id)                                    \
    {                                                                                                        \
        SERVE(name, location, thread_id);                                                                    \
        statement;                                                                                           \
    }

WRAPPER(void, __kmpc_barrier, struct kmp_location *location, int32_t thread_id)
{
    struct runtime *runtime = wrapper_runtime(ENTRY___kmpc_barrier);
    SAMPLED_WAIT();
    if (interval_at_barrier(runtime))
        return;
    SERVE_FOR_RUNTIME(true, __kmpc_barrier, location, thread_id);
    serve_barrier(share);
}

PLAIN(int32_t, __kmpc_single, return share_take_single(share))
PLAIN(int32_t, __kmpc_master, return share->number == 0)
PLAIN(void, __kmpc_end_single, )
PLAIN(void, __kmpc_end_master, )
PLAIN(void, __kmpc_end_masked, )
PLAIN(void, __kmpc_for_static_fini, )
PLAIN(void, __kmpc_dispatch_deinit, )

WRAPPER(int32_t, __kmpc_masked, struct kmp_location *location, int32_t thread_id, int32_t filter)
{
    SERVE(__kmpc_masked, location, thread_id, filter);
    return share->number == filter;
}

WRAPPER(void, __kmpc_copyprivate, struct kmp_location *location, int32_t thread_id, size_t size, void *data,
        combiner *copy, int32_t is_source)
{
    SAMPLED_WAIT();
    SERVE(__kmpc_copyprivate, location, thread_id, size, data, copy, is_source);
    void *source = serve_broadcast(share, is_source, data);
    if (!is_source)
        copy(data, source);
    serve_barrier(share);
}

static void call_critical(const struct share *share, enum entry entry, struct kmp_location *location,
                          int32_t thread_id, void *name)
{
    ((void (*)(struct kmp_location *, int32_t, void *))share->runtime->entries[entry])(location, thread_id,
                                                                                       name);
}

/* libomp's tree fixes the order of a sum, and so its rounding: at each level a thread takes in the next
 * that is still in. This is the same tree. */
static void combine_as_tree(struct share *share, combiner *combine)
{
    for (int distance = 1; distance < share->size; distance *= TREE_BRANCHES)
        for (int parent = 0; parent < share->size; parent += distance * TREE_BRANCHES)
            for (int i = 1; i < TREE_BRANCHES && parent + i * distance < share->size; i++)
                combine(serve_sibling(share, parent)->partial,
                        serve_sibling(share, parent + i * distance)->partial);
}

static int32_t reduce(struct share *share, struct kmp_location *location, int32_t thread_id, void *data,
                      combiner *combine, void *lock, bool waits)
{
    share->reducing = REDUCING_ALONE;
    if (share->size == 1)
        return DO_COMBINE;
    if (share->size > LARGEST_TEAM_WITHOUT_TREE && data && combine) {
        share->partial = data;
        serve_barrier(share);
        if (share->number == 0)
            combine_as_tree(share, combine);
        if (share->number != 0 || !waits) /* otherwise share 0 arrives once it has stored the result */
            serve_barrier(share);
        return share->number == 0 ? DO_COMBINE : DO_NOTHING;
    }
    if (location && location->flags & KMP_ATOMIC_REDUCE)
        return DO_ATOMIC;
    share->reducing = REDUCING_IN_CRITICAL;
    call_critical(share, ENTRY___kmpc_critical, location, thread_id, lock);
    return DO_COMBINE;
}

#define REDUCTION(name, end_name, waits)                                                                     \
    WRAPPER(int32_t, name, struct kmp_location *location, int32_t thread_id, int32_t count, size_t size,     \
            void *data, combiner *combine, void *lock)                                                       \
    {                                                                                                        \
        SAMPLED_WAIT();                                                                                      \
        SERVE(name, location, thread_id, count, size, data, combine, lock);                                  \
        return reduce(share, location, thread_id, data, combine, lock, waits);                               \
    }                                                                                                        \
    WRAPPER(void, end_name, struct kmp_location *location, int32_t thread_id, void *lock)                    \
    {                                                                                                        \
        SAMPLED_WAIT();                                                                                      \
        SERVE(end_name, location, thread_id, lock);                                                          \
        if (share->reducing == REDUCING_IN_CRITICAL)                                                         \
            call_critical(share, ENTRY___kmpc_end_critical, location, thread_id, lock);                      \
        if (waits)                                                                                           \
            serve_barrier(share);                                                                            \
    }

REDUCTION(__kmpc_reduce, __kmpc_end_reduce, true)
REDUCTION(__kmpc_reduce_nowait, __kmpc_end_reduce_nowait, false)
