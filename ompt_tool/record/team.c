/* Records the calls of regions. Each thread charges its own work, and tells the master at each barrier how
 * much that was. The master charges the waits. Up to the work of the busiest thread they count as imbalance,
 * and the rest of the call is the cost of forking or of folding. This holds however the shares were spread
 * over the cores. */
#include "ompt_tool/record/team.h"

#include "libregul/base/util.h"
#include "ompt_tool/control/call.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/record/choices.h"
#include "ompt_tool/record/meter.h"
#include "ompt_tool/record/record.h"
#include "ompt_tool/record/stack.h"
#include "ompt_tool/record/timeline.h"

#define BARRIER_BITS 36 /* the low bits of a serial count barriers, and the others calls */

struct record_call {
    /* The workers read these. */
    struct record_body body;
    struct team *team;
    struct live_node *node;
    uint64_t serial;
    uint32_t master;
    _Atomic bool by_turns;

    _Alignas(64) int size;
    bool folded;
    int64_t forked_ns;
    struct record_totals totals;
    int64_t imbalance_ns[MAX_TEAM];

    _Alignas(64) struct record_thread *threads[MAX_TEAM];
};

/* A long call can be folded and unfolded at its barriers. */
static void update_way(struct record_call *call)
{
    const struct team *team = call->team;
    bool by_turns =
        team->call.way == REGUL_WAY_TURNS || (team->call.way == REGUL_WAY_PARALLEL && team->pins.cores);
    if (call->by_turns != by_turns)
        call->by_turns = by_turns;
    call->folded |= by_turns || team->call.way == REGUL_WAY_CARRY;
}

static int cores_now(const struct record_call *call)
{
    const struct team *team = call->team;
    return MIN(call->by_turns && team->pins.cores ? team->pins.cores : team->call.cores, call->size);
}

static struct record_call *begin_call(struct record_thread *thread, struct team *team, const void *code)
{
    if (thread->call || (!thread->own_call && !(thread->own_call = record_scratch(sizeof *thread->own_call))))
        return NULL;
    struct record_call *call = thread->own_call;
    struct live_node *node =
        record_locate(thread, (struct record_key){.kind = KIND_REGION, code}, code, NULL);
    if (!node || thread->depth + 2 > RECORD_FRAMES || !record_choices_attach(thread, node, code))
        return NULL;
    call->forked_ns = regul_now_ns();
    record_enter(thread, node, call->forked_ns, true);
    thread->waiting = true;
    thread->call = call;
    call->team = team;
    call->node = node;
    call->serial = ((call->serial >> BARRIER_BITS) + 1) << BARRIER_BITS;
    call->master = thread->live->index;
    call->folded = false;
    update_way(call);
    if (call->threads[0] != thread)
        call->threads[0] = thread;
    return call;
}

struct record_body *record_call_begin(struct team *team, void *code, void *data, int argument_count)
{
    struct record_thread *thread = record_acquire();
    if (!thread)
        return NULL;
    struct record_call *call = begin_call(thread, team, code);
    record_release();
    if (call)
        call->body = (struct record_body){NULL, code, data, argument_count};
    return call ? &call->body : NULL;
}

static struct live_node *region_node(const struct record_thread *thread)
{
    return thread->frames[thread->share_depth - 1].node;
}

static void end_share(struct record_thread *thread, int64_t now_ns)
{
    record_event(thread, EVENT_SHARE_END, record_ref(region_node(thread)), now_ns, NULL);
    thread->by_turns = false;
    record_leave(thread, thread->share_depth - 1, now_ns, true);
    thread->call = NULL;
    thread->base_frame = NULL;
}

/* A worker learns only now when its last call ended. */
static bool enter_worker(struct record_thread *worker, const struct record_call *call)
{
    struct live_thread *live = worker->live;
    if (worker->call)
        end_share(worker, MAX(live->released_ns, live->since_ns));
    worker->waiting = true;
    const struct live_node *node = call->node;
    struct live_node *copy = regul_map_get_pointer(&worker->cache, REGUL_KEY((uintptr_t)node));
    if (!copy && regul_map_reserve(&worker->cache) && (copy = record_allocate(sizeof *copy))) {
        *copy = (struct live_node){
            copy->head,           .parent = node->parent, .region = node->region, .thread = live->index,
            .depth = node->depth, .kind = KIND_REGION,    .code = node->code,     .site = node->site};
        record_publish(copy, LIVE_NODE);
        regul_map_set(&worker->cache, REGUL_KEY((uintptr_t)node), (uintptr_t)copy);
    }
    bool entered = record_enter(worker, copy, live->since_ns, true);
    __atomic_store_n(&live->released_ns, entered ? 0 : MAX(live->since_ns, 1), __ATOMIC_RELAXED);
    return entered;
}

static void begin_work(struct record_thread *thread, int64_t now_ns)
{
    thread->by_turns = atomic_load_explicit(&thread->call->by_turns, memory_order_relaxed);
    record_charge(thread, record_top(thread)->node, now_ns);
    thread->waiting = false;
    thread->work_ns = 0;
    thread->sampling = !thread->by_turns && record_meter_begin(region_node(thread), now_ns);
}

static void end_sampling(struct record_thread *thread)
{
    if (thread->sampling)
        record_meter_end(region_node(thread));
    thread->sampling = false;
}

static void begin_share(struct record_thread *thread, struct record_call *call, int number, const void *frame)
{
    struct record_frame *top = record_top(thread);
    top->code = call->body.code;
    top->stack_pointer = frame ? (uintptr_t)frame : UINTPTR_MAX;
    thread->base_frame = top;
    thread->call = call;
    thread->share_depth = thread->depth;
    thread->serial = call->serial;
    thread->spent_ns = thread->lock_ns = 0;
    union live_details details = {0};
    if (number == 0 || record_part.traced)
        details.share.size =
            self.share ? self.share->size : RUNTIME_ASK(call->team->runtime, omp_get_num_threads);
    if (number == 0) {
        call->size = (int)MIN(details.share.size, MAX_TEAM);
        details.share.forked_ns = call->forked_ns;
        details.share.cores = call->team->call.cores;
        details.share.folded = call->folded;
        details.share.jobs = daemon_offer.jobs_running;
    }
    int64_t now_ns = regul_now_ns();
    if (number == 0)
        record_timeline_set_cores(thread, cores_now(call), call->forked_ns);
    begin_work(thread, now_ns);
    record_event(thread, EVENT_SHARE_BEGIN, record_ref(top->node), now_ns, &details);
}

void record_share_begin(struct record_body *body, const void *frame)
{
    struct record_call *call = (struct record_call *)body;
    int number = self.share ? self.share->number : RUNTIME_ASK(call->team->runtime, omp_get_thread_num);
    struct record_thread *thread = number == 0 ? record_acquire_existing()
                                   : number < MAX_TEAM
                                       ? record_acquire_worker(&call->threads[number], call->master, number)
                                       : NULL;
    if (!thread)
        return;
    if (number == 0 ? thread->call == call : enter_worker(thread, call))
        begin_share(thread, call, number, frame);
    record_release();
}

static void arrive(struct record_thread *thread, struct live_node *barrier, int64_t now_ns)
{
    struct live_node *region = region_node(thread);
    if (!record_enter(thread, barrier, now_ns, false)) {
        record_charge(thread, record_top(thread)->node, now_ns);
        barrier = NULL;
    }
    end_sampling(thread);
    thread->waiting = true;
    thread->serial++;
    thread->arrivals[thread->serial % 2] = (struct record_arrival){
        thread->serial, barrier, region, thread->work_ns, thread->spent_ns, thread->lock_ns};
}

void record_share_end(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (thread->call) {
        int64_t now_ns = regul_now_ns();
        record_leave(thread, thread->share_depth, now_ns, false);
        arrive(thread,
               record_child(thread, record_top(thread)->node,
                            (struct record_key){.kind = KIND_IMPLICIT_BARRIER}),
               now_ns);
    }
    record_release();
}

/* In a cancelled call, threads pass different numbers of barriers. */
static const struct record_arrival *arrival_of(const struct record_call *call, int number, uint64_t serial)
{
    const struct record_arrival *arrival =
        call->threads[number] ? &call->threads[number]->arrivals[serial % 2] : NULL;
    return arrival && arrival->serial == serial ? arrival : NULL;
}

static void count_barrier_waits(struct record_call *call, uint64_t serial)
{
    int64_t most_ns = 0;
    const struct record_arrival *arrival;
    for (int number = 0; number < call->size; number++)
        if ((arrival = arrival_of(call, number, serial)))
            most_ns = MAX(most_ns, arrival->work_ns);
    for (int number = 0; number < call->size; number++) {
        if (!(arrival = arrival_of(call, number, serial)))
            continue;
        (arrival->barrier ? arrival->barrier : arrival->region)->imbalance_ns += most_ns - arrival->work_ns;
        call->imbalance_ns[number] += most_ns - arrival->work_ns;
        call->totals.work_ns += arrival->work_ns;
    }
}

/* Where the imbalance of a folded call exceeds the wait, the difference reduces the cost of folding. */
static void count_call_waits(struct record_call *call, uint64_t serial, int64_t now_ns)
{
    count_barrier_waits(call, serial);
    for (int number = 0; number < call->size; number++) {
        const struct record_arrival *arrival = arrival_of(call, number, serial);
        if (arrival) {
            int64_t rest_ns = now_ns - call->forked_ns - arrival->spent_ns - call->imbalance_ns[number];
            *(call->folded ? &arrival->region->folded_ns : &arrival->region->fork_ns) += rest_ns;
            call->totals.lock_ns += arrival->lock_ns;
        }
        call->totals.imbalance_ns += call->imbalance_ns[number];
        call->imbalance_ns[number] = 0;
        if (number && call->threads[number])
            __atomic_store_n(&call->threads[number]->live->released_ns, now_ns, __ATOMIC_RELAXED);
    }
}

void record_call_end(struct team *team)
{
    int64_t now_ns = regul_now_ns();
    struct record_totals ran = {.cores = team->call.cores, .way = team->call.way};
    call_end(team);
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    struct record_call *call = thread->call;
    if (call && call == thread->own_call) {
        count_call_waits(call, thread->serial, now_ns);
        record_timeline_end_call(thread, call->node, call->forked_ns, now_ns);
        end_share(thread, now_ns);
        thread->waiting = false;
        call->totals.cores = MIN(ran.cores, call->size);
        call->totals.way = ran.way;
        record_choices_add_call(record_at(call->node->region), regulator_of(team), &call->totals,
                                call->forked_ns, now_ns);
        call->totals = (struct record_totals){0};
    }
    record_release();
}

/* The waits of a nested team are its share's work. */
static struct record_thread *acquire_share(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return NULL;
    const struct share *share = self.share && !self.share->joined ? self.share : NULL;
    if (thread->call && !thread->waiting &&
        (share ? share->level : RUNTIME_ASK(thread->call->team->runtime, omp_get_level)) == 1)
        return thread;
    record_release();
    return NULL;
}

bool record_barrier_begin(const void *return_address)
{
    struct record_thread *thread = acquire_share();
    if (!thread)
        return false;
    struct live_node *node =
        record_locate(thread, (struct record_key){.kind = KIND_BARRIER}, return_address, NULL);
    arrive(thread, node, regul_now_ns());
    record_release();
    return true;
}

void record_barrier_end(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (thread->call) {
        if (thread->call == thread->own_call) {
            count_barrier_waits(thread->call, thread->serial);
            update_way(thread->call);
        }
        int64_t now_ns = regul_now_ns();
        if (thread->call == thread->own_call)
            record_timeline_set_cores(thread, cores_now(thread->call), now_ns);
        thread->by_turns = false;
        if (record_top(thread)->node->kind == KIND_BARRIER)
            record_leave(thread, thread->depth - 1, now_ns, false);
        begin_work(thread, now_ns);
    }
    record_release();
}

static void set_waiting(struct record_thread *thread, bool waiting)
{
    record_charge(thread, record_top(thread)->node, regul_now_ns());
    if (waiting)
        end_sampling(thread);
    thread->waiting = waiting;
}

bool record_pause(void)
{
    struct record_thread *thread = acquire_share();
    if (thread) {
        set_waiting(thread, true);
        record_release();
    }
    return thread;
}

void record_resume(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (thread->call)
        set_waiting(thread, false);
    record_release();
}

bool record_task_begin(struct record_task *task, const void *code, const void *frame)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return false;
    *task = (struct record_task){thread->depth, thread->base_frame};
    struct record_frame *top = NULL;
    if (thread->call && thread->waiting)
        top = record_enter(thread,
                           record_child(thread, record_top(thread)->node,
                                        (struct record_key){.kind = KIND_TASK, NULL, code}),
                           regul_now_ns(), false);
    if (top) {
        top->code = code;
        top->stack_pointer = (uintptr_t)frame;
        thread->base_frame = top;
        thread->waiting = false;
    }
    record_release();
    return top;
}

/* The barrier cannot end before the task, so the master has not yet read the arrival. */
void record_task_end(const struct record_task *task)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (thread->call) {
        record_leave(thread, task->depth, regul_now_ns(), false);
        thread->base_frame = task->base_frame;
        thread->waiting = true;
        struct record_arrival *arrival = &thread->arrivals[thread->serial % 2];
        if (arrival->barrier == record_top(thread)->node) {
            arrival->work_ns = thread->work_ns;
            arrival->spent_ns = thread->spent_ns;
            arrival->lock_ns = thread->lock_ns;
        }
    }
    record_release();
}
