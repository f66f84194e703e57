#include "ompt_tool/record/waits.h"

#include "libregul/base/util.h"
#include "ompt_tool/record/marks.h"
#include "ompt_tool/record/stack.h"
#include "ompt_tool/record/task_waits.h"
#include "ompt_tool/record/team.h"

#define MIN_TRACED_WAIT_NS REGUL_US

/* All these functions take and return only integers and pointers, so one signature passes each on. */
#define WORDS long a, long b, long c, long d, long e, long f
#define SEVEN_WORDS WORDS, long g
#define TASK_WORDS SEVEN_WORDS, long h, long i, long j, long k

// clang-format off
#define BARRIERS(X) \
    X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end) X(GOMP_barrier_cancel) X(GOMP_loop_end_cancel) \
    X(GOMP_sections_end_cancel) X(__kmpc_barrier) X(__kmpc_cancel_barrier) X(__kmpc_copyprivate)
#define PAUSES(X) X(GOMP_single_copy_start) X(__kmpc_end_reduce) X(__kmpc_end_reduce_nowait)
#define REDUCTIONS(X) X(__kmpc_reduce) X(__kmpc_reduce_nowait)
#define LOCKS(X) \
    X(GOMP_critical_start, CRITICAL) X(GOMP_critical_name_start, CRITICAL) X(GOMP_atomic_start, CRITICAL) \
    X(__kmpc_critical, CRITICAL) X(__kmpc_critical_with_hint, CRITICAL) \
    X(GOMP_ordered_start, ORDERED) X(__kmpc_ordered, ORDERED) \
    X(omp_set_lock, LOCK) X(omp_set_lock_, LOCK) X(omp_set_nest_lock, LOCK) X(omp_set_nest_lock_, LOCK)
#define TASK_WAITS(X) \
    X(GOMP_taskwait) X(GOMP_taskwait_depend) X(GOMP_taskgroup_end) \
    X(__kmpc_omp_taskwait) X(__kmpc_omp_wait_deps) X(__kmpc_end_taskgroup)
#define GOMP_TASKLOOPS(X) X(GOMP_taskloop) X(GOMP_taskloop_ull)
#define EXITS(X) X(_exit) X(_Exit)
#define DETOURS(X, WITH_KIND) \
    BARRIERS(X) PAUSES(X) REDUCTIONS(X) LOCKS(WITH_KIND) TASK_WAITS(X) X(GOMP_task) GOMP_TASKLOOPS(X) \
    X(__kmpc_omp_task_alloc) EXITS(X)

#define SIXTEEN(X, n) \
    X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) \
    X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define TASK_STUBS(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7)
// clang-format on

#define TARGET_FIELD(name) void *(name);
#define LOCK_TARGET_FIELD(name, kind) TARGET_FIELD(name)
static struct {
    DETOURS(TARGET_FIELD, LOCK_TARGET_FIELD)
} targets;

#define PASS_ON(name) ((long (*)(WORDS))targets.name)(a, b, c, d, e, f)

#define AROUND(name, parameters, begin, call, end)                                                           \
    static long recorded_##name(parameters)                                                                  \
    {                                                                                                        \
        bool begun = (begin);                                                                                \
        long result = (call);                                                                                \
        if (begun)                                                                                           \
            (end);                                                                                           \
        return result;                                                                                       \
    }
#define BARRIER(name)                                                                                        \
    AROUND(name, WORDS, record_barrier_begin(__builtin_return_address(0)), PASS_ON(name),                    \
           record_barrier_end())
#define PAUSE(name) AROUND(name, WORDS, record_pause(), PASS_ON(name), record_resume())
#define REDUCTION(name)                                                                                      \
    AROUND(name, SEVEN_WORDS, record_pause(), ((long (*)(SEVEN_WORDS))targets.name)(a, b, c, d, e, f, g),    \
           record_resume())
#define TASK_WAIT(name) AROUND(name, WORDS, record_task_wait_begin(), PASS_ON(name), record_task_wait_end())

TASK_WAITS(TASK_WAIT)
BARRIERS(BARRIER)
PAUSES(PAUSE)
REDUCTIONS(REDUCTION)

/* The path is found beforehand, to keep the time within the lock short. */
static struct live_node *find_lock(enum live_kind kind, const void *return_address)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return NULL;
    struct live_node *node =
        thread->call ? record_locate(thread, (struct record_key){.kind = kind}, return_address, NULL) : NULL;
    if (node && thread->by_turns) /* so that only time off the CPU during the wait is charged to the lock */
        record_charge(thread, record_top(thread)->node, regul_now_ns());
    record_release();
    return node;
}

static void note_lock(struct live_node *node, int64_t began_ns)
{
    int64_t now_ns = regul_now_ns();
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    bool untraced = now_ns - began_ns < MIN_TRACED_WAIT_NS;
    if (record_enter(thread, node, began_ns, untraced))
        record_leave(thread, thread->depth - 1, now_ns, untraced);
    record_release();
}

#define LOCK(name, kind)                                                                                     \
    static void recorded_##name(WORDS)                                                                       \
    {                                                                                                        \
        struct live_node *node = find_lock(KIND_##kind, __builtin_return_address(0));                        \
        int64_t began_ns = node ? regul_now_ns() : 0;                                                        \
        PASS_ON(name);                                                                                       \
        if (node)                                                                                            \
            note_lock(node, began_ns);                                                                       \
    }

LOCKS(LOCK)

/* A task's data belong to the runtime, so each task construct gets a stub that knows its code. */
typedef long task_code(long, long);

#define ONE(index) +1 // NOLINT(bugprone-macro-parentheses): it is a term of a sum
static task_code *task_codes[0 TASK_STUBS(ONE)];

static long run_task(task_code *code, long first, long second)
{
    struct record_task task;
    bool was_waiting = record_task_wait_end();
    bool begun = record_task_begin(&task, (const void *)code, __builtin_frame_address(0));
    long result = code(first, second);
    if (begun)
        record_task_end(&task);
    if (was_waiting)
        record_task_wait_begin();
    return result;
}

#define TASK(index)                                                                                          \
    static long task_##index(long first, long second)                                                        \
    {                                                                                                        \
        return run_task(task_codes[index], first, second);                                                   \
    }
TASK_STUBS(TASK)

static long task_stub_for(long code)
{
#define TASK_NAME(index) task_##index,
    static task_code *const stubs[] = {TASK_STUBS(TASK_NAME)};
    for (size_t i = 0; i < REGUL_COUNT(task_codes); i++) {
        task_code *known = __atomic_load_n(&task_codes[i], __ATOMIC_RELAXED);
        if ((!known && __atomic_compare_exchange_n(&task_codes[i], &known, (task_code *)code, false,
                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED)) ||
            known == (task_code *)code)
            return (long)stubs[i];
    }
    record_note("The tasks of all but 128 constructs count as waiting where they run at a barrier.");
    return code;
}

#define PASS_ON_TASK(name)                                                                                   \
    (((void (*)(TASK_WORDS))targets.name)(task_stub_for(a), b, c, d, e, f, g, h, i, j, k), 0)

static long recorded_GOMP_task(TASK_WORDS)
{
    return PASS_ON_TASK(GOMP_task);
}

/* libgomp waits for a taskloop's tasks within the call that makes them. */
#define GOMP_TASKLOOP(name)                                                                                  \
    AROUND(name, TASK_WORDS, record_task_wait_begin(), PASS_ON_TASK(name), record_task_wait_end())
GOMP_TASKLOOPS(GOMP_TASKLOOP)

static long recorded___kmpc_omp_task_alloc(WORDS)
{
    f = task_stub_for(f);
    return PASS_ON(__kmpc_omp_task_alloc);
}

/* Forked children often end this way, which runs no destructor. */
#define EXIT(name)                                                                                           \
    static void recorded_##name(WORDS)                                                                       \
    {                                                                                                        \
        record_close();                                                                                      \
        PASS_ON(name);                                                                                       \
    }
EXITS(EXIT)

#define DETOUR(name) {#name, recorded_##name, &targets.name},
#define LOCK_DETOUR(name, kind) DETOUR(name)
const struct record_detour record_detours[] = {
    {"__cyg_profile_func_enter", record_function_enter, NULL},
    {"__cyg_profile_func_exit", record_function_exit, NULL},
    DETOURS(DETOUR, LOCK_DETOUR){0},
};
