#include "ompt_tool/fold/carry.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/blocks.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/fiber.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/sampling.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define PASSES_PER_YIELD 8
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A store would take the line out of the workers' caches even if it changed nothing. */
#define UPDATE(object, value) ((object) != (value) ? (void)((object) = (value)) : (void)0)

static carrier_work run_block;

static void prepare_process(void)
{
    carrier_probe();
    if (!signals_wrap_handlers(carrier_takes_signals))
        carrier_dispatch_refused = true;
}

/* Do not mark it cold: GCC then takes the loop over the shares for cold too, and stops inlining in it. */
__attribute__((noinline)) static bool prepare_carrier_slowly(struct carrier *carrier)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    SYSTEM_CALLS_OR_RETURN(false);
    if (!carrier->prepared)
        pthread_once(&once, prepare_process);
    return carrier_prepare(carrier);
}

/* Returns false if the calling thread cannot carry shares. */
ALWAYS_INLINE bool prepare_carrier(struct carrier *carrier)
{
    return (sigsys_unblocked && carrier->prepared) || prepare_carrier_slowly(carrier);
}

static const char *check_slots(struct team *team, int size)
{
    for (int number = 0; number < size; number++) {
        struct thread_slot *slot = team->pool.slots[number];
        const struct thread_entry *entry = slot_thread(slot);
        if (!entry || (number > 0 && entry->slot != slot))
            return "its threads have ended since the last call, or regul has no memory to track them";
        if (number > 0 && slot->fiber.stack_for != slot->tid)
            fiber_find_stack(slot);
        if (number > 0 && !slot->fiber.stack_top)
            return "its threads have stacks of under 512 KiB";
    }
    return NULL;
}

ALWAYS_INLINE const char *prepare_threads(struct team *team, int size, int carriers)
{
    struct carry *carry = &team->carry;
    unsigned epoch = affinity_epoch;
    if (carry->checked_epoch != epoch || carry->checked_size < size) {
        const char *obstacle = check_slots(team, size);
        if (obstacle)
            return obstacle;
        carry->checked_epoch = epoch;
        carry->checked_size = size;
    }
    if (size < team->pool.size && !team_memory_reserve(&team->memory, team->runtime, team->pool.size))
        return "its team is smaller than the last, and the runtime has an allocator of its own";
    if (!prepare_carrier(&team->pool.slots[0]->entry->carrier))
        return carrier_dispatch_refused ? "a sandbox does not let regul trap system calls"
                                        : "the thread that starts it blocks SIGSYS";
    UPDATE(carry->group.work, run_block);
    const char *obstacle = carriers > 1 ? blocks_prepare(team, size, carriers) : NULL;
    if (obstacle)
        return obstacle;
    UPDATE(carry->size, size);
    carry->carriers = carriers;
    return NULL;
}

const char *carry_prepare(struct team *team, int size, int carriers)
{
    atomic_store_explicit(&team->carry.announced, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the store before the load: see control/withdraw.c */
    const char *obstacle =
        process_stood_down ? "regul has stood down" : prepare_threads(team, size, carriers);
    if (obstacle)
        team->carry.announced = false;
    return obstacle;
}

void carry_set_spin(struct team *team, int64_t spin_ns)
{
    UPDATE(team->carry.group.spin_ns, spin_ns);
}

/* Nothing between the two changes of the thread pointer may touch thread-local data. */
ALWAYS_INLINE void resume(struct thread_entry *entry, struct thread_slot *slot)
{
    uint64_t own_mode = cpu_fp_mode(), mode = slot->fp_mode;
    atomic_store_explicit(&slot->fiber.carrier, entry, memory_order_relaxed);
    GUARD(carry_float_mode, cpu_change_fp_mode(own_mode, mode));
    GUARD(carry_thread_pointer, cpu_set_thread_pointer(slot->thread_pointer));
    atomic_store_explicit(&entry->carrier.in_signal_handler, false,
                          memory_order_relaxed); /* a jump may have left one */
    entry->carrier.fault_repeats = false;
    GUARD(home_system_call, carrier_trap_calls(&entry->carrier, true));
    fiber_enter(slot);
    carrier_trap_calls(&entry->carrier, false);
    cpu_set_thread_pointer(entry->thread_pointer);
    slot->fp_mode = cpu_fp_mode();
    slot->fp_carried |= GUARD(carry_float_hand_back, slot->fp_mode != mode);
    cpu_change_fp_mode(slot->fp_mode, own_mode);
}

__attribute__((noinline)) static void resume_with_tiles(struct thread_entry *entry, struct thread_slot *slot)
{
    struct cpu_tiles own = {0};
    cpu_save_tiles(&own);
    cpu_load_tiles(&slot->tiles);
    resume(entry, slot);
    slot->fp_carried |= cpu_save_tiles(&slot->tiles);
    cpu_load_tiles(&own);
}

/* Runs one share up to its next barrier, or until it yields. Returns false if it has to go home instead. */
ALWAYS_INLINE bool run_share(struct team *team, struct thread_entry *entry, struct thread_slot *slot)
{
    struct fiber *fiber = &slot->fiber;
    /* The turn was taken before this load. A signal handler on the worker adds to handlers and then reads the
     * turn, so one of the two sees the other. */
    if (fiber->handlers > 0 || atomic_load_explicit(&team->carry.going_home, memory_order_relaxed) ||
        !prepare_carrier(&entry->carrier))
        return false;
    if (team->carry.sampled)
        sampling_start(&slot->sample, team->call.sample_clock);
    fiber->wants_home = fiber->yielded = false;
    if (!fiber->begun)
        fiber_inherit_fp_mode(slot);
    if (cpu_has_tiles)
        resume_with_tiles(entry, slot);
    else
        resume(entry, slot);
    if (slot->sample.running)
        sampling_stop(&slot->sample);
    return !fiber->wants_home;
}

/* How far a carrier's shares have got in a superstep. Each value overrules those before it. */
enum progress {
    ALL_ARRIVED, /* at their barrier, or at their end */
    SOME_YIELDED,
    GOING_HOME
};

/* Runs each share that has not arrived yet, until it stops. */
ALWAYS_INLINE enum progress run_each_share(struct team *team, unsigned superstep,
                                           struct thread_slot *const *slots, int first, int end)
{
    struct thread_entry *entry = own_entry;
    enum progress progress = ALL_ARRIVED;
    for (int place = first; place < end; place++) {
        struct thread_slot *slot = slots[place];
        struct fiber *fiber = &slot->fiber;
        unsigned found = superstep;
        entry->carrier.borrowed = slot;
        if (!atomic_compare_exchange_strong(&fiber->turn, &found, TURN_RUNNING)) {
            entry->carrier.borrowed = NULL;
            progress = found == superstep + 2 ? progress : GOING_HOME;
            continue;
        }
        enum progress own = ALL_ARRIVED;
        unsigned next_turn = superstep + 2;
        if (!run_share(team, entry, slot)) {
            own = GOING_HOME;
            next_turn = TURN_CLAIMED;
        } else if (fiber->yielded) {
            own = SOME_YIELDED;
            next_turn = superstep;
        }
        atomic_store_explicit(&fiber->turn, next_turn, memory_order_release);
        entry->carrier.borrowed = NULL;
        if (own == GOING_HOME)
            home_start_team(team, superstep);
        if (atomic_load_explicit(&team->carry.going_home, memory_order_relaxed))
            futex_wake(&fiber->turn); /* a worker that misses this times out */
        progress = MAX(progress, own);
    }
    return progress;
}

/* Returns whether all the shares have arrived. Those that keep yielding may be waiting for another thread. */
ALWAYS_INLINE bool run_shares(struct team *team, unsigned superstep, struct thread_slot *const *slots,
                              int first, int end)
{
    for (unsigned passes = 1;; passes++) {
        enum progress progress = run_each_share(team, superstep, slots, first, end);
        if (progress != SOME_YIELDED)
            return progress == ALL_ARRIVED;
        if (passes % PASSES_PER_YIELD == 0)
            thread_yield();
    }
}

static bool run_block(struct team *team, unsigned superstep, int first, int end)
{
    /* The share reads these first, and the master has just written them. */
    __builtin_prefetch(team->launch.data);
    __builtin_prefetch(&team->launch.inline_arguments[1]);
    return run_shares(team, superstep, team->blocks.slots, first, end);
}

static bool await_blocks(struct team *team)
{
    struct blocks *blocks = &team->blocks;
    int count = blocks->count;
    for (int block = 2; block < count; block++) /* so that the cache misses overlap */
        __builtin_prefetch(&carrier_slot(blocks, block)->fiber.worker.arrived);
    for (int block = 1; block < count; block++)
        if (!worker_carrier_await(&carrier_slot(blocks, block)->fiber.worker, &team->carry.superstep))
            return false;
    return true;
}

/* Stops share 0, and returns the superstep. */
ALWAYS_INLINE unsigned pause_master(struct team *team)
{
    struct thread_slot *slot = team->pool.slots[0];
    carrier_trap_calls(&slot->entry->carrier, false);
    slot->entry->carrier.in_own_share = false;
    if (slot->sample.running)
        sampling_stop(&slot->sample);
    return atomic_load_explicit(&team->carry.superstep, memory_order_acquire);
}

/* The master's block, which begins with share 0. */
ALWAYS_INLINE struct thread_slot *const *master_block(const struct team *team, int *end)
{
    bool alone = team->carry.carriers == 1;
    *end = alone ? team->carry.size : team->blocks.starts[1];
    return alone ? team->pool.slots : team->blocks.slots;
}

/* Share 0 never leaves the master's stack, so the master runs the others only from here and from
 * master_yield. Returns false if the shares have gone home instead. */
ALWAYS_INLINE bool master_barrier(struct team *team, bool finished)
{
    struct carry *carry = &team->carry;
    unsigned superstep = pause_master(team);
    if (superstep % 2 == 0)
        return false;
    int end;
    struct thread_slot *const *slots = master_block(team, &end);
    bool alone = carry->carriers == 1;
    if (!run_shares(team, superstep, slots, 1, end) || !(alone || await_blocks(team))) {
        while (carry->superstep == superstep)
            futex_wait(&carry->superstep, superstep, 0);
        return false;
    }
    if (finished) /* before the superstep: see home_rescue */
        atomic_store_explicit(&carry->serial, carry->serial + 1, memory_order_relaxed);
    atomic_store_explicit(&carry->superstep, superstep + 2, memory_order_release);
    if (!finished && !alone)
        worker_carriers_release(&carry->group, superstep + 2);
    return true;
}

/* The system calls of share 0 are trapped too, so that it cannot block SIGSYS unnoticed. */
ALWAYS_INLINE void resume_master(struct team *team)
{
    struct thread_slot *slot = team->pool.slots[0];
    if (team->carry.sampled)
        sampling_start(&slot->sample, team->call.sample_clock);
    slot->entry->carrier.in_own_share = true;
    carrier_trap_calls(&slot->entry->carrier, sigsys_unblocked);
}

bool carry_barrier(struct team *team, int number)
{
    struct fiber *fiber = &team->pool.slots[number]->fiber;
    if (number == 0) {
        bool passed = master_barrier(team, false);
        if (passed)
            resume_master(team);
        return passed;
    }
    if (atomic_load_explicit(&fiber->turn, memory_order_relaxed) == TURN_HOME)
        return false;
    cpu_switch(&fiber->context, fiber->carrier_context);
    return atomic_load_explicit(&fiber->turn, memory_order_relaxed) != TURN_HOME || !fiber->arrived;
}

/* Share 0 cannot go on before the share that it hands over to stops, and that one may spin for it. So it
 * hands over only if the monitor can preempt a share. */
static void master_yield(struct team *team)
{
    static _Thread_local unsigned passes;
    int end;
    struct thread_slot *const *slots = master_block(team, &end);
    unsigned superstep = pause_master(team);
    bool others_yielded = false;
    if (superstep % 2 == 1 && slots[0]->entry->carrier.dispatches) {
        atomic_store_explicit(&team->carry.master_yields, true, memory_order_relaxed);
        others_yielded = run_each_share(team, superstep, slots, 1, end) == SOME_YIELDED;
        atomic_store_explicit(&team->carry.master_yields, false, memory_order_relaxed);
    }
    if (!others_yielded || ++passes % PASSES_PER_YIELD == 0)
        thread_yield();
    resume_master(team);
}

/* The runtime may yield while it holds or awaits a lock that going home needs. */
bool carry_yield(const void *caller)
{
    const struct share *share = self.share;
    if (!share || !share->slot || share->joined || elf_contains(&share->runtime->object, caller))
        return false;
    struct thread_slot *slot = share->slot;
    if (home_is_master_in_own_share(slot)) {
        master_yield(slot->team);
        return true;
    }
    if (!home_borrowed_slot())
        return false;
    slot->fiber.yielded = true;
    cpu_switch(&slot->fiber.context, slot->fiber.carrier_context);
    return true;
}

void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop)
{
    struct carry *carry = &team->carry;
    int size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    unsigned superstep = atomic_load_explicit(&carry->superstep, memory_order_relaxed);
    unsigned serial = atomic_load_explicit(&carry->serial, memory_order_relaxed);
    UPDATE(carry->tickets, 0);
    UPDATE(carry->body, body);
    UPDATE(carry->sampled, team->call.sampled);
    if (first_loop)
        carry->first_loop = *first_loop;
    else
        UPDATE(carry->first_loop.kind, 0);
    if (first_loop && first_loop->kind == LOOP_RUNTIME)
        share_read_schedule(team->runtime, &carry->first_loop);

    if (team_inherits_fp_mode(team)) {
        uint64_t mode = team->pool.slots[0]->fp_mode = cpu_fp_mode();
        UPDATE(carry->fp_mode, mode & ~CPU_FP_FLAGS);
    }
    /* The last call has left its shares with this turn. Leaving them alone keeps them in their carriers'
     * caches. */
    for (int number = MAX(MIN(carry->last_size, size), 1); number < MAX(carry->last_size, size); number++)
        atomic_store_explicit(&team->pool.slots[number]->fiber.turn, number < size ? superstep : TURN_CLAIMED,
                              memory_order_release);
    carry->last_size = size;
    /* Both release the call's set-up to whichever thread takes a share. */
    atomic_store_explicit(&carry->open_serial, serial, memory_order_release);
    if (carry->carriers > 1)
        worker_carriers_release(&carry->group, superstep);
    fiber_begin_share(team, &team->pool.slots[0]->fiber.share);
    resume_master(team);
}

void carry_end(struct team *team)
{
    self.share = NULL;
    if (!master_barrier(team, true))
        home_end_team(team);
    atomic_store_explicit(&team->carry.announced, false, memory_order_release);
    if (team_inherits_fp_mode(team)) {
        uint64_t mode = cpu_fp_mode();
        cpu_change_fp_mode(mode, (team->pool.slots[0]->fp_mode & ~CPU_FP_FLAGS) | (mode & CPU_FP_FLAGS));
    }
}

void carry_free_carriers(struct team *team)
{
    team_dismiss_carriers(team);
    for (int number = 1; number < team->pool.slot_count; number++)
        worker_carrier_free(&team->pool.slots[number]->fiber.worker);
}
