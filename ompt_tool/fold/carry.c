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

#define IDLE_CARRIER_POLL_NS (10 * REGUL_MS)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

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
    const char *obstacle = blocks_prepare(team, size, carriers, run_block);
    if (obstacle)
        return obstacle;
    atomic_store_explicit(&carry->size, size, memory_order_relaxed);
    atomic_store_explicit(&carry->carriers, carriers, memory_order_relaxed);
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

/* The shares that one thread has run to the end of a phase. It counts them all at once, since the phase
 * cannot end while the thread still runs a share. */
struct arrivals {
    int count;
    bool finished;
};

/* Returns whether that has ended the phase. */
ALWAYS_INLINE bool arrive(struct carry *carry, unsigned phase, struct arrivals arrivals)
{
    int size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    bool alone = arrivals.count == size;
    /* Each arrival releases its shares' writes, and the last acquires them all for the next phase. */
    if (!alone && atomic_fetch_add(&carry->arrivals, arrivals.count) + arrivals.count < size)
        return false;
    if (!alone)
        atomic_store_explicit(&carry->arrivals, 0, memory_order_relaxed);
    /* Before the phase, so that a carrier which sees the next call's phase knows that its own call is over.
     */
    if (arrivals.finished)
        atomic_store_explicit(&carry->serial, carry->serial + 1, memory_order_relaxed);
    /* The store must come before the load below, since a waiter adds to sleepers and then reads the phase. A
     * thread that has run every share saves that fence: only idle carriers can be waiting, and they poll. */
    if (alone)
        atomic_store_explicit(&carry->phase, phase + 2, memory_order_release);
    else
        atomic_store(&carry->phase, phase + 2);
    if (atomic_load(&carry->sleepers) > 0)
        futex_wake(&carry->phase);
    return true;
}

/* Runs one share up to its next barrier. Returns false if it has to go home instead. */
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
    fiber->wants_home = false;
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

ALWAYS_INLINE struct arrivals run_shares(struct team *team, unsigned phase, int first, int end,
                                         struct arrivals arrivals)
{
    struct thread_entry *entry = own_entry;
    for (int place = first; place < end; place++) {
        struct thread_slot *slot = team->blocks.slots[place];
        struct fiber *fiber = &slot->fiber;
        unsigned expected = phase;
        entry->carrier.borrowed = slot;
        bool taken = atomic_compare_exchange_strong(&fiber->turn, &expected, TURN_RUNNING);
        bool arrived = taken && run_share(team, entry, slot);
        if (arrived)
            arrivals = (struct arrivals){arrivals.count + 1, !fiber->begun};
        if (taken)
            atomic_store_explicit(&fiber->turn, arrived ? phase + 2 : TURN_CLAIMED, memory_order_release);
        entry->carrier.borrowed = NULL;
        if (taken && !arrived)
            home_start_team(team, phase);
        if (taken && atomic_load_explicit(&team->carry.going_home, memory_order_relaxed))
            futex_wake(&fiber->turn); /* a worker that misses this times out */
    }
    return arrivals;
}

/* A carrier is idle if it has found all its shares taken. */
static void await_phase_end(struct team *team, unsigned phase, bool idle)
{
    struct carry *carry = &team->carry;
    if (spin_while_equal(&carry->phase, phase, team->pins.cores == 0 && carry->carriers > 1))
        return;
    atomic_fetch_add(&carry->sleepers, 1);
    while (atomic_load(&carry->phase) == phase)
        futex_wait(&carry->phase, phase, idle ? IDLE_CARRIER_POLL_NS : 0);
    atomic_fetch_sub(&carry->sleepers, 1);
}

/* Runs the block from first to before end, until the call with that serial is over. */
static bool run_block(struct team *team, unsigned serial, int first, int end)
{
    struct carry *carry = &team->carry;
    for (;;) {
        unsigned phase = atomic_load_explicit(&carry->phase, memory_order_acquire);
        if (phase % 2 == 0 || atomic_load_explicit(&carry->serial, memory_order_relaxed) != serial)
            return team->pins.cores == 0;
        struct arrivals arrivals = run_shares(team, phase, first, end, (struct arrivals){0});
        if (arrivals.count == 0 || !arrive(carry, phase, arrivals))
            await_phase_end(team, phase, arrivals.count == 0);
    }
}

/* Share 0 never leaves the master's stack. It has always come to the barrier before the master runs another.
 * Returns false if the shares have gone home instead. */
ALWAYS_INLINE bool master_barrier(struct team *team, bool finished)
{
    struct carry *carry = &team->carry;
    struct thread_slot *slot = team->pool.slots[0];
    carrier_trap_calls(&slot->entry->carrier, false);
    slot->entry->carrier.in_own_share = false;
    unsigned phase = atomic_load_explicit(&carry->phase, memory_order_acquire);
    if (slot->sample.running)
        sampling_stop(&slot->sample);
    if (phase % 2 == 0)
        return false;
    if (arrive(carry, phase,
               run_shares(team, phase, 1, team->blocks.starts[1], (struct arrivals){1, finished})))
        return true;
    await_phase_end(team, phase, false);
    return carry->phase != phase + 1;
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

void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop)
{
    struct carry *carry = &team->carry;
    int size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    unsigned phase = atomic_load_explicit(&carry->phase, memory_order_relaxed);
    unsigned serial = atomic_load_explicit(&carry->serial, memory_order_relaxed);
    atomic_store_explicit(&carry->tickets, 0, memory_order_relaxed);
    carry->body = body;
    carry->sampled = team->call.sampled;
    if (first_loop)
        carry->first_loop = *first_loop;
    else
        carry->first_loop.kind = 0;
    if (first_loop && first_loop->kind == LOOP_RUNTIME)
        share_read_schedule(team->runtime, &carry->first_loop);

    if (team_inherits_fp_mode(team))
        carry->fp_mode = team->pool.slots[0]->fp_mode = cpu_fp_mode();
    /* The last call has left its shares with this turn. Leaving them alone keeps them in their carriers'
     * caches. */
    for (int number = MAX(carry->last_size, 1); number < size; number++)
        atomic_store_explicit(&team->pool.slots[number]->fiber.turn, phase, memory_order_release);
    carry->last_size = size;
    /* This and the orders release the call's set-up to whichever thread takes a share. */
    atomic_store_explicit(&carry->open_serial, serial, memory_order_release);
    blocks_assign(&team->blocks, serial);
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
