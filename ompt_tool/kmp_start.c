/* The functions that start a region in libomp's own interface. */
#include <stdarg.h>

#include "libregul/util.h"
#include "ompt_tool/call.h"
#include "ompt_tool/cpu.h"
#include "ompt_tool/kmp.h"
#include "ompt_tool/process.h"
#include "ompt_tool/record.h"

static void run_code(void *code, int32_t thread_id, int32_t number, int count, void *const *arguments)
{
    cpu_spread_call(code, &thread_id, &number, count, arguments);
}

static void real_share(int32_t *thread_id, int32_t *number, struct team *team)
{
    const struct launch *launch = &team->launch;
    team_share_begin(team);
    cpu_spread_call(launch->code, thread_id, number, launch->argument_count, launch->arguments);
    team_share_end();
}

static void carried_share(struct team *team, struct share *share)
{
    const struct launch *launch = &team->launch;
    run_code(launch->code, kmp_thread_id(launch->data), share->number, launch->argument_count,
             launch->arguments);
}

static void recorded_share(int32_t *thread_id, int32_t *number, struct record_body *recorded)
{
    record_share_begin(recorded, __builtin_frame_address(0));
    cpu_spread_call(recorded->code, thread_id, number, recorded->argument_count, recorded->data);
    record_share_end();
}

static void set_arguments(struct launch *launch, int count, void *const *arguments)
{
    if (count <= INLINE_ARGUMENTS) {
        for (int i = 0; i < count; i++)
            if (launch->few_arguments[i] != arguments[i])
                launch->few_arguments[i] = arguments[i];
        arguments = launch->few_arguments;
    }
    if (launch->argument_count != count || launch->arguments != arguments) {
        launch->argument_count = count;
        launch->arguments = arguments;
    }
}

/* The runtime cannot take a push back, so it is held until the fork turns out to be real. Where carry is
 * barred, an entry point that regul does not know might fork instead. */
WRAPPER(void, __kmpc_push_num_threads, struct kmp_location *location, int32_t thread_id, int32_t threads)
{
    if (self.share)
        return;
    self.pushed_threads = MAX(threads, 0);
    self.push_held = !self.inside && process.state == PROCESS_ON && !process.carry_barred &&
                     process.surveyed_generation == loader_generation;
    __typeof__(__kmpc_push_num_threads) *target = TARGET(__kmpc_push_num_threads);
    if (!self.push_held && target)
        target(location, thread_id, threads);
}

/* The words are the code and then its arguments. */
static void fork_region(struct kmp_location *location, int count, void *const *words)
{
    void *code = words[0];
    int threads = self.pushed_threads;
    bool push = self.push_held;
    self.pushed_threads = self.push_held = 0;
    struct runtime *runtime = self.share ? NULL : loader_runtime(code, ENTRY___kmpc_fork_call);
    if (!runtime) {
        struct share nested;
        share_push(&nested);
        run_code(code, kmp_thread_id(location), 0, count, words + 1);
        share_pop();
        return;
    }
    struct team *team =
        call_begin(runtime, code, threads, threads && !push ? CAN_SHRINK | CAN_SAMPLE : CAN_ALL);
    void *recorded_words[1 + CPU_LEAST_ARGUMENTS];
    if (record_on && team &&
        (recorded_words[1] = record_call_begin(team, code, (void *)(words + 1), count))) {
        recorded_words[0] = code = recorded_share;
        words = recorded_words;
        count = 1;
    }
    bool seated = team && !team->call.alone;
    if (seated) {
        team_set_code(team, code, location);
        set_arguments(&team->launch, count, words + 1);
    }
    if (team && team->call.way == REGUL_WAY_CARRY) {
        carry_begin(team, carried_share, NULL);
        carried_share(team, self.share);
        carry_end(team);
    } else {
        if (team && team->call.way == REGUL_WAY_SHRINK) {
            threads = team->call.cores;
            push = true;
        }
        if (push && threads)
            TARGET(__kmpc_push_num_threads)(location, kmp_thread_id(location), threads);
        void *const own_words[CPU_LEAST_ARGUMENTS] = {real_share, team};
        intptr_t passed = seated ? 1 : count;
        cpu_spread_call(runtime->entries[ENTRY___kmpc_fork_call], location, (void *)passed, passed + 1,
                        seated ? own_words : words);
    }
    if (team && record_on)
        record_call_end(team);
    else if (team)
        call_end(team);
}

WRAPPER(void, __kmpc_fork_call, struct kmp_location *location, int32_t count, void *code, ...)
{
    void *words[1 + MAX(count, CPU_LEAST_ARGUMENTS)];
    words[0] = code;
    va_list arguments;
    va_start(arguments, code);
    for (int i = 0; i < MAX(count, CPU_LEAST_ARGUMENTS); i++)
        words[1 + i] = i < count ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    fork_region(location, count, words);
}

WRAPPER(void, __kmpc_serialized_parallel, struct kmp_location *location, int32_t thread_id)
{
    self.pushed_threads = self.push_held = 0;
    SERVE(__kmpc_serialized_parallel, location, thread_id);
    wrapper_push_share();
}

WRAPPER(void, __kmpc_end_serialized_parallel, struct kmp_location *location, int32_t thread_id)
{
    SERVE(__kmpc_end_serialized_parallel, location, thread_id);
    wrapper_pop_share();
}
