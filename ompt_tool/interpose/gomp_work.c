/* libgomp's barriers, work-sharing and tasks, for the shares that regul serves. */
#include <alloca.h>

#include "libregul/base/guard.h"
#include "ompt_tool/control/barrier_interval.h"
#include "ompt_tool/fold/sampling.h"
#include "ompt_tool/interpose/gomp_loop.h"
#include "ompt_tool/interpose/wrapper.h"

typedef unsigned long long ull;

static bool next_range(struct share *share, ull *from, ull *to)
{
    uint64_t first, last;
    if (!share_next_chunk(share, &first, &last))
        return false;
    const struct loop *loop = &share->loop;
    *from = loop->start + first * loop->step;
    *to = last == loop->count ? loop->end : loop->start + last * loop->step;
    return true;
}

static bool next_signed_range(struct share *share, long *from, long *to)
{
    ull first, last;
    if (!next_range(share, &first, &last))
        return false;
    *from = (long)first;
    *to = (long)last;
    return true;
}

#define LOOP(unused, name, schedule, chunking)                                                               \
    WRAPPER(bool, GOMP_loop_##name##_start, long start, long end, long step,                                 \
            chunking##_PARAMETER(long) long *from, long *to)                                                 \
    {                                                                                                        \
        SERVE(GOMP_loop_##name##_start, start, end, step, chunking##_ARGUMENT from, to);                     \
        serve_begin_loop(share, gomp_signed_loop(schedule, start, end, step, chunking##_VALUE));             \
        return next_signed_range(share, from, to);                                                           \
    }                                                                                                        \
    WRAPPER(bool, GOMP_loop_##name##_next, long *from, long *to)                                             \
    {                                                                                                        \
        SERVE_IF(share->in_loop, GOMP_loop_##name##_next, from, to);                                         \
        return next_signed_range(share, from, to);                                                           \
    }                                                                                                        \
    WRAPPER(bool, GOMP_loop_ull_##name##_start, bool up, ull start, ull end, ull step,                       \
            chunking##_PARAMETER(ull) ull *from, ull *to)                                                    \
    {                                                                                                        \
        SERVE(GOMP_loop_ull_##name##_start, up, start, end, step, chunking##_ARGUMENT from, to);             \
        serve_begin_loop(share, gomp_loop(schedule, up, up ? start >= end : start <= end, start, end, step,  \
                                          chunking##_VALUE));                                                \
        return next_range(share, from, to);                                                                  \
    }                                                                                                        \
    WRAPPER(bool, GOMP_loop_ull_##name##_next, ull *from, ull *to)                                           \
    {                                                                                                        \
        SERVE_IF(share->in_loop, GOMP_loop_ull_##name##_next, from, to);                                     \
        return next_range(share, from, to);                                                                  \
    }

#define CONSTRUCT_END(name)                                                                                  \
    WRAPPER(void, name, void)                                                                                \
    {                                                                                                        \
        struct runtime *runtime = wrapper_runtime(ENTRY_##name);                                             \
        team_need_runtime_barrier();                                                                         \
        SAMPLED_WAIT();                                                                                      \
        interval_at_barrier(runtime);                                                                        \
        SERVE_FOR_RUNTIME(share->in_loop, name);                                                             \
        share->in_loop = false;                                                                              \
        serve_barrier(share);                                                                                \
    }                                                                                                        \
    WRAPPER(void, name##_nowait, void)                                                                       \
    {                                                                                                        \
        SERVE_IF(share->in_loop, name##_nowait);                                                             \
        share->in_loop = false;                                                                              \
    }                                                                                                        \
    HOOKED_WRAPPER(bool, name##_cancel, void)                                                                \
    {                                                                                                        \
        SERVE_IF(share->in_loop, name##_cancel);                                                             \
        share->in_loop = false;                                                                              \
        return home_join(share, #name "_cancel") &&                                                          \
               ((bool (*)(void))runtime->entries[ENTRY_GOMP_barrier_cancel])();                              \
    }

/* A share has no tasks until the runtime knows it. */
#define TASK_CONTROL(name, served)                                                                           \
    WRAPPER(void, name, void)                                                                                \
    {                                                                                                        \
        SERVE_IF(served, name);                                                                              \
    }

GOMP_SCHEDULES(LOOP, )
CONSTRUCT_END(GOMP_loop_end)
CONSTRUCT_END(GOMP_sections_end)
TASK_CONTROL(GOMP_taskwait, !share->joined)
TASK_CONTROL(GOMP_taskyield, !share->joined)
TASK_CONTROL(GOMP_taskgroup_start, false)
TASK_CONTROL(GOMP_taskgroup_end, false)

WRAPPER(void, GOMP_barrier, void)
{
    struct runtime *runtime = wrapper_runtime(ENTRY_GOMP_barrier);
    SAMPLED_WAIT();
    if (interval_at_barrier(runtime))
        return;
    SERVE_FOR_RUNTIME(true, GOMP_barrier);
    serve_barrier(share);
}

static unsigned next_section(struct share *share)
{
    uint64_t first, last;
    return share_next_chunk(share, &first, &last) ? (unsigned)last : 0;
}

WRAPPER(unsigned, GOMP_sections_start, unsigned count)
{
    SERVE(GOMP_sections_start, count);
    serve_begin_loop(share, gomp_sections(count));
    return next_section(share);
}

WRAPPER(unsigned, GOMP_sections_next, void)
{
    SERVE_IF(share->in_loop, GOMP_sections_next);
    return next_section(share);
}

WRAPPER(bool, GOMP_single_start, void)
{
    SERVE(GOMP_single_start);
    return share_take_single(share);
}

WRAPPER(void *, GOMP_single_copy_start, void)
{
    SAMPLED_WAIT();
    SERVE(GOMP_single_copy_start);
    return share_take_single(share) ? NULL : serve_broadcast(share, false, NULL);
}

WRAPPER(void, GOMP_single_copy_end, void *data)
{
    SERVE(GOMP_single_copy_end, data);
    serve_broadcast(share, true, data);
}

/* With no runtime, running each task at once satisfies every dependence. Older compilers pass fewer
 * arguments, and their flags then keep the runtime from looking at the rest. */
WRAPPER(void, GOMP_task, void (*code)(void *), void *data, void (*copy)(void *, void *), long size,
        long alignment, bool deferrable, unsigned flags, void **depend, int priority, void *detach)
{
    GUARD(carry_after_tasks, team_note_task());
    SERVE_IF(GUARD(home_tasks, false), GOMP_task, code, data, copy, size, alignment, deferrable, flags,
             depend, priority, detach);
    if (copy) {
        char *own = alloca(size + alignment);
        own += -(uintptr_t)own & (alignment - 1);
        copy(own, data);
        data = own;
    }
    int max_threads = share->max_threads, dynamic = share->dynamic;
    code(data);
    share->max_threads = max_threads;
    share->dynamic = dynamic;
}
