/* The functions that start a region in libgomp's interface. */
#include "libregul/base/util.h"
#include "ompt_tool/control/call.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/interpose/gomp_loop.h"
#include "ompt_tool/interpose/wrapper.h"
#include "ompt_tool/record/record.h"

typedef void body(void *);

struct start {
    enum entry entry;
    /* Calls the runtime's own function, with these three in place of the program's. */
    unsigned (*launch)(void *target, const struct start *start, body *code, void *data, unsigned threads);
    body *code;
    void *data;
    unsigned threads, flags, sections;
    enum loop_kind kind; /* of a combined construct */
    long first, end, step, chunk;
};

static struct loop *first_loop(const struct start *start, struct loop *loop)
{
    if (!start->kind)
        return NULL;
    *loop = start->step ? gomp_signed_loop(start->kind, start->first, start->end, start->step, start->chunk)
                        : gomp_sections(start->sections);
    return loop;
}

static void real_share(void *argument)
{
    struct team *team = argument;
    team_share_begin(team);
    ((body *)team->launch.code)(team->launch.data);
    team_share_end();
}

static void carried_share(struct team *team, struct share *share)
{
    (void)share;
    ((body *)team->launch.code)(team->launch.data);
}

static unsigned launch_team(struct team *team, const struct start *start)
{
    unsigned threads = team->call.way == REGUL_WAY_SHRINK ? (unsigned)team->call.cores : start->threads;
    void *target = team->runtime->entries[start->entry];
    if (team->call.alone)
        return start->launch(target, start, start->code, start->data, threads);
    team_set_code(team, start->code, start->data);
    return start->launch(target, start, real_share, team, threads);
}

static void begin_carried(struct team *team, const struct start *start)
{
    struct loop loop;
    team_set_code(team, start->code, start->data);
    carry_begin(team, carried_share, first_loop(start, &loop));
}

static void begin_first_loop(const struct start *start)
{
    struct loop loop;
    if (first_loop(start, &loop))
        serve_begin_loop(self.share, loop);
}

static inline unsigned run_call(struct team *team, const struct start *start)
{
    if (team->call.way == REGUL_WAY_CARRY) {
        begin_carried(team, start);
        start->code(start->data);
        carry_end(team);
        return 0;
    }
    if (start->entry == ENTRY_GOMP_parallel_reductions)
        team->launch.first_word = *(void **)start->data;
    return launch_team(team, start);
}

static void recorded_share(void *argument)
{
    struct record_body *recorded = argument;
    record_share_begin(recorded, __builtin_frame_address(0));
    ((body *)recorded->code)(recorded->data);
    record_share_end();
}

/* Returns NULL, and changes nothing, if the call is not recorded. */
static struct record_body *begin_recorded(struct team *team, struct start *start)
{
    struct record_body *recorded = record_call_begin(team, start->code, start->data, 0);
    if (!recorded)
        return NULL;
    if (start->entry == ENTRY_GOMP_parallel_reductions)
        recorded->first_word = *(void **)start->data;
    start->code = recorded_share;
    start->data = recorded;
    return recorded;
}

__attribute__((noinline)) static unsigned run_recorded(struct team *team, const struct start *plain)
{
    struct start start = *plain;
    begin_recorded(team, &start);
    unsigned size = run_call(team, &start);
    record_call_end(team);
    return size;
}

static unsigned launch_unregulated(struct runtime *runtime, const struct start *start)
{
    return start->launch(runtime->entries[start->entry], start, start->code, start->data, start->threads);
}

static unsigned run_region(const struct start *start)
{
    struct runtime *runtime = wrapper_runtime_for(start->code, start->entry);
    struct share *outer = self.share;
    bool reduces = start->entry == ENTRY_GOMP_parallel_reductions;
    if (outer && reduces && outer->runtime == runtime)
        home_join(outer, "GOMP_parallel_reductions");
    if (wrapper_serves_region(runtime, (int)start->threads)) {
        struct share nested;
        share_push(&nested);
        begin_first_loop(start);
        start->code(start->data);
        share_pop();
        return 1;
    }
    unsigned form = (start->flags & FORM_BINDING) | (reduces ? FORM_TASK_REDUCTIONS : 0);
    struct team *team = call_begin(runtime, start->code, start->threads, form);
    if (!team) {
        wrapper_count_real_level(outer, runtime, 1);
        unsigned size = launch_unregulated(runtime, start);
        wrapper_count_real_level(outer, runtime, -1);
        return size;
    }
    if (record_on)
        return run_recorded(team, start);
    unsigned size = run_call(team, start);
    call_end(team);
    return size;
}

/* The old forms return to a caller that runs share 0 itself, and then calls GOMP_parallel_end. */
static unsigned open_region(const struct start *start)
{
    struct runtime *runtime = wrapper_runtime(start->entry);
    if (wrapper_serves_region(runtime, (int)start->threads)) {
        wrapper_push_share();
        begin_first_loop(start);
        return 0;
    }
    struct team *team = call_begin(runtime, start->code, start->threads, 0);
    if (!team)
        return launch_unregulated(runtime, start);
    team->call.open_ended = true;
    struct start own = *start;
    struct record_body *recorded = record_on ? begin_recorded(team, &own) : NULL;
    if (team->call.way == REGUL_WAY_CARRY) {
        begin_carried(team, &own);
    } else {
        launch_team(team, &own);
        if (!team->call.alone)
            team_share_begin(team);
    }
    if (recorded)
        record_share_begin(recorded, NULL);
    return 0;
}

static struct team *open_team(const struct runtime *runtime, const struct share *share)
{
    for (struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->runtime == runtime && team->call.running && team->call.open_ended &&
            (share ? share->level == 1 && share->team == team : RUNTIME_ASK(runtime, omp_get_level) == 1))
            return team;
    return NULL;
}

WRAPPER(void, GOMP_parallel_end, void)
{
    struct runtime *runtime = wrapper_runtime(ENTRY_GOMP_parallel_end);
    struct share *share = wrapper_share(runtime);
    struct team *team = open_team(runtime, share);
    if (share && !team) {
        wrapper_pop_share();
        return;
    }
    if (team && record_on)
        record_share_end();
    if (share) {
        carry_end(team);
    } else if (runtime) {
        if (team && !team->call.alone)
            team_share_end();
        RUNTIME_CALL(runtime, GOMP_parallel_end);
    }
    if (team) {
        team->call.open_ended = false;
        (record_on ? record_call_end : call_end)(team);
    }
}

/* Defines a starter from the parameters that follow the usual three, the same as arguments read from "start",
 * and the fields of struct start that keep them. */
#define STARTER(name, run, parameters, arguments, ...)                                                       \
    EXPORT void name(body *code, void *data, unsigned threads REGUL_LIST parameters);                        \
    static unsigned launch_##name(void *target, const struct start *start, body *code, void *data,           \
                                  unsigned threads)                                                          \
    {                                                                                                        \
        (void)start;                                                                                         \
        ((__typeof__(name) *)target)(code, data, threads REGUL_LIST arguments);                              \
        return 0;                                                                                            \
    }                                                                                                        \
    void name(body *code, void *data, unsigned threads REGUL_LIST parameters)                                \
    {                                                                                                        \
        run(&(struct start){ENTRY_##name, launch_##name, code, data, threads, __VA_ARGS__});                 \
    }

// clang-format off
#define CHUNKED_TAIL , long chunk
#define UNCHUNKED_TAIL
#define CHUNKED_TAIL_ARGUMENT , start->chunk
#define UNCHUNKED_TAIL_ARGUMENT

#define PARALLEL_LOOP(unused, name, schedule, chunking) \
    STARTER(GOMP_parallel_loop_##name, run_region, (, long first, long end, long step chunking##_TAIL, unsigned flags), \
            (, start->first, start->end, start->step chunking##_TAIL_ARGUMENT, start->flags), \
            flags, 0, schedule, first, end, step, chunking##_VALUE)
#define OLD_PARALLEL_LOOP(unused, name, schedule, chunking) \
    STARTER(GOMP_parallel_loop_##name##_start, open_region, (, long first, long end, long step chunking##_TAIL), \
            (, start->first, start->end, start->step chunking##_TAIL_ARGUMENT), \
            0, 0, schedule, first, end, step, chunking##_VALUE)

STARTER(GOMP_parallel, run_region, (, unsigned flags), (, start->flags), .flags = flags)
STARTER(GOMP_parallel_start, open_region, (), (), .flags = 0)
STARTER(GOMP_parallel_sections, run_region, (, unsigned count, unsigned flags), (, start->sections, start->flags),
        .flags = flags, .sections = count, .kind = LOOP_DYNAMIC)
STARTER(GOMP_parallel_sections_start, open_region, (, unsigned count), (, start->sections),
        .sections = count, .kind = LOOP_DYNAMIC)
GOMP_SCHEDULES(PARALLEL_LOOP, )
GOMP_OLD_SCHEDULES(OLD_PARALLEL_LOOP, )

static unsigned launch_reductions(void *target, const struct start *start, body *code, void *data, unsigned threads)
// clang-format on
{
    return ((unsigned (*)(body *, void *, unsigned, unsigned))target)(code, data, threads, start->flags);
}

WRAPPER(unsigned, GOMP_parallel_reductions, body *code, void *data, unsigned threads, unsigned flags)
{
    return run_region(&(struct start){ENTRY_GOMP_parallel_reductions, launch_reductions, code, data, threads,
                                      .flags = flags});
}
