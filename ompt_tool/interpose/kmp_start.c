/* The functions that start a region in libomp's own interface. */
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/call.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/interpose/kmp.h"
#include "ompt_tool/record/record.h"

_Thread_local struct kmp_clauses pushed_clauses;

static void run_code(void *code, int32_t thread_id, int32_t number, int count, void *const *arguments)
{
    cpu_call_with_array(code, &thread_id, &number, count, arguments);
}

static void real_share(int32_t *thread_id, int32_t *number, struct team *team)
{
    const struct launch *launch = &team->launch;
    team_share_begin(team);
    cpu_call_with_array(launch->code, thread_id, number, launch->argument_count, launch->arguments);
    team_share_end();
}

static void carried_share(struct team *team, struct share *share)
{
    const struct launch *launch = &team->launch;
    run_code(launch->code, kmp_thread_id(team->runtime, launch->data), share->number, launch->argument_count,
             launch->arguments);
}

static void recorded_share(int32_t *thread_id, int32_t *number, struct record_body *recorded)
{
    record_share_begin(recorded, __builtin_frame_address(0));
    cpu_call_with_array(recorded->code, thread_id, number, recorded->argument_count, recorded->data);
    record_share_end();
}

static void set_arguments(struct launch *launch, int count, void *const *arguments)
{
    if (count <= INLINE_ARGUMENTS) {
        for (int i = 0; i < count; i++)
            if (launch->inline_arguments[i] != arguments[i])
                launch->inline_arguments[i] = arguments[i];
        arguments = launch->inline_arguments;
    }
    if (launch->argument_count != count || launch->arguments != arguments) {
        launch->argument_count = count;
        launch->arguments = arguments;
    }
}

typedef void pusher(struct kmp_location *location, int32_t thread_id, int32_t value);

void kmp_push_clauses(const struct runtime *runtime, struct kmp_location *location)
{
    pusher *push_threads = runtime->entries[ENTRY___kmpc_push_num_threads];
    pusher *push_binding = runtime->entries[ENTRY___kmpc_push_proc_bind];
    if (pushed_clauses.threads && push_threads)
        push_threads(location, kmp_thread_id(runtime, location), pushed_clauses.threads);
    if (pushed_clauses.binding && push_binding)
        push_binding(location, kmp_thread_id(runtime, location), pushed_clauses.binding);
    pushed_clauses = (struct kmp_clauses){0};
}

/* The runtime cannot take a push back, so it is held until the fork turns out to be real. Without hooks, an
 * entry point that regul does not know might fork instead. */
WRAPPER(void, __kmpc_push_num_threads, struct kmp_location *location, int32_t thread_id, int32_t threads)
{
    struct runtime *runtime = wrapper_runtime(ENTRY___kmpc_push_num_threads);
    pushed_clauses.threads = MAX(threads, 0);
    if (runtime && !runtime->hooked)
        REAL(runtime, __kmpc_push_num_threads)(location, thread_id, threads);
}

HOOKED_WRAPPER(void, __kmpc_push_proc_bind, struct kmp_location *location, int32_t thread_id, int32_t binding)
{
    (void)location;
    (void)thread_id;
    wrapper_take_route();
    pushed_clauses.binding = binding;
}

/* The words are the code and then its arguments. */
static void fork_region(struct runtime *runtime, struct kmp_location *location, int count, void *const *words)
{
    void *code = words[0];
    struct kmp_clauses clauses = pushed_clauses;
    struct share *outer = self.share;
    pushed_clauses = (struct kmp_clauses){0};
    if (wrapper_serves_region(runtime, clauses.threads)) {
        struct share nested;
        share_push(&nested);
        run_code(code, kmp_thread_id(runtime, location), 0, count, words + 1);
        share_pop();
        return;
    }
    struct team *team =
        clauses.unknown ? NULL : call_begin(runtime, code, clauses.threads, clauses.binding & FORM_BINDING);
    void *recorded_words[1 + CPU_MIN_ARGUMENTS];
    if (record_on && team &&
        (recorded_words[1] = record_call_begin(team, code, (void *)(words + 1), count))) {
        recorded_words[0] = code = recorded_share;
        words = recorded_words;
        count = 1;
    }
    bool has_slot = team && !team->call.alone;
    if (has_slot) {
        team_set_code(team, code, location);
        set_arguments(&team->launch, count, words + 1);
    }
    if (team && team->call.way == REGUL_WAY_CARRY) {
        carry_begin(team, carried_share, NULL);
        carried_share(team, self.share);
        carry_end(team);
    } else {
        if (team && team->call.way == REGUL_WAY_SHRINK)
            clauses.threads = team->call.cores;
        pushed_clauses = clauses;
        kmp_push_clauses(runtime, location);
        wrapper_count_real_level(outer, runtime, 1);
        void *const own_words[CPU_MIN_ARGUMENTS] = {real_share, team};
        intptr_t passed = has_slot ? 1 : count;
        cpu_call_with_array(runtime->entries[ENTRY___kmpc_fork_call], location, (void *)passed, passed + 1,
                            has_slot ? own_words : words);
        wrapper_count_real_level(outer, runtime, -1);
    }
    if (team && record_on)
        record_call_end(team);
    else if (team)
        call_end(team);
}

void kmp_collect_words(void **words, void *code, int count, va_list arguments)
{
    words[0] = code;
    for (int i = 0; i < MAX(count, CPU_MIN_ARGUMENTS); i++)
        words[1 + i] = i < count ? va_arg(arguments, void *) : NULL;
}

WRAPPER(void, __kmpc_fork_call, struct kmp_location *location, int32_t count, void *code, ...)
{
    void *words[1 + MAX(count, CPU_MIN_ARGUMENTS)];
    va_list arguments;
    va_start(arguments, code);
    kmp_collect_words(words, code, count, arguments);
    va_end(arguments);
    fork_region(wrapper_runtime(ENTRY___kmpc_fork_call), location, count, words);
}

WRAPPER(void, __kmpc_serialized_parallel, struct kmp_location *location, int32_t thread_id)
{
    pushed_clauses = (struct kmp_clauses){0};
    SERVE_IF(!share->joined, __kmpc_serialized_parallel, location, thread_id);
    wrapper_push_share();
}

WRAPPER(void, __kmpc_end_serialized_parallel, struct kmp_location *location, int32_t thread_id)
{
    SERVE(__kmpc_end_serialized_parallel, location, thread_id);
    wrapper_pop_share();
}

/* Flang starts a region that has an if clause this way. All its variables come in one argument, or none. */
HOOKED_WRAPPER(void, __kmpc_fork_call_if, struct kmp_location *location, int32_t count, void *code,
               int32_t parallel, void *argument)
{
    (void)count;
    struct runtime *runtime = wrapper_take_route();
    void *const words[1 + CPU_MIN_ARGUMENTS] = {code, argument};
    if (parallel) {
        fork_region(runtime, location, argument != NULL, words);
        return;
    }
    int32_t thread_id = kmp_thread_id(runtime, location);
    routed_runtime = runtime;
    __kmpc_serialized_parallel(location, thread_id);
    run_code(code, thread_id, 0, argument != NULL, words + 1);
    routed_runtime = runtime;
    __kmpc_end_serialized_parallel(location, thread_id);
}
