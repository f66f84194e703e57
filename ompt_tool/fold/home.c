#include "ompt_tool/fold/home.h"

#include <errno.h>
#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/fiber.h"
#include "ompt_tool/process/threads.h"

#define PREEMPT_AFTER_NS REGUL_MS
#define FRAME_BYTES 1024 /* more than a small function and cpu_start keep on the stack */

/* Takes the share's turn, and returns its last value. A share that keeps running on a carrier is preempted:
 * it may be waiting for a task that only that carrier's own share can run. */
static unsigned take_share(struct thread_slot *slot)
{
    atomic_uint *turn = &slot->fiber.turn;
    for (bool waited = false;; waited = true) {
        unsigned found = *turn;
        if (found != TURN_RUNNING && atomic_compare_exchange_strong(turn, &found, TURN_HOME))
            return found;
        if (waited)
            fiber_preempt(slot);
        futex_wait(turn, TURN_RUNNING, PREEMPT_AFTER_NS);
    }
}

/* What each worker runs in the real region. Until it has the share, another thread may be using its
 * thread-local data. */
static void run_own_share(void *argument)
{
    struct team *team = argument;
    struct thread_slot *slot = team->pool.slots[RUNTIME_ASK(team->runtime, omp_get_thread_num)];
    struct fiber *fiber = &slot->fiber;
    if (slot == team->pool.slots[0])
        cpu_switch(&fiber->context, team->carry.fork_context);
    fiber->arrived = take_share(slot) == team->carry.last_superstep + 2;
    turns_release_carrier(&team->pins, slot); /* the share may have come home to change the mask */
    if (!fiber->begun && !fiber->arrived)
        fiber_inherit_fp_mode(slot);
    team_load_fp_state(slot);
    if (fiber->begun || !fiber->arrived)
        fiber_enter(slot);
    team_save_fp_state(slot);
    fiber->turn = TURN_CLAIMED;
}

static void *run_real_region(void *argument)
{
    struct team *team = argument;
    runtime_run_region(team->runtime, run_own_share, team, team->carry.size, team->call.binding);
    abort();
}

/* Runs with the master's thread pointer. GOMP_parallel_start would fit, but takes no proc_bind clause. So
 * this calls GOMP_parallel on a side stack and never returns to it, which leaves only GOMP_parallel_end to
 * do. */
__attribute__((noinline)) static void fork_as_master(struct team *team)
{
    team_memory_enable(&team->memory);
    cpu_start(&team->carry.fork_context, cpu_stack_below(__builtin_frame_address(0), FRAME_BYTES),
              run_real_region, team);
    team_memory_disable();
}

/* The master may be running its own share meanwhile. That is safe because a fork with existing threads
 * changes only the runtime's part of the thread-local data, which a served share does not use. */
void home_start_team(struct team *team, unsigned superstep)
{
    struct carry *carry = &team->carry;
    unsigned last =
        carry->last_superstep; /* read first, so that a thread that is a whole call late fails below */
    if (last == superstep || carry->superstep != superstep ||
        !atomic_compare_exchange_strong(&carry->last_superstep, &last, superstep))
        return;
    carry->going_home = true;
    team_dismiss_carriers(team);
    void *own_pointer = cpu_thread_pointer();
    cpu_set_thread_pointer(team->pool.slots[0]->thread_pointer);
    fork_as_master(team);
    cpu_set_thread_pointer(own_pointer);
    carry->superstep = superstep + 1;
    futex_wake(&carry->superstep);
    worker_carriers_wake_master(&carry->group);
}

/* Returns whether a carrier was running a share. */
static bool preempt_shares(const struct team *team)
{
    bool any = false;
    for (int number = 1; number < team->carry.size; number++)
        if (team->pool.slots[number]->fiber.turn == TURN_RUNNING) {
            any = true;
            fiber_preempt(team->pool.slots[number]);
        }
    return any;
}

/* Returns false if no share is waiting for a carrier. */
static bool start_for_waiting_share(struct team *team, unsigned superstep)
{
    for (int number = 1; number < team->carry.size; number++) {
        unsigned expected = superstep;
        if (atomic_compare_exchange_strong(&team->pool.slots[number]->fiber.turn, &expected, TURN_CLAIMED)) {
            home_start_team(team, superstep);
            return true;
        }
    }
    return false;
}

/* A running share may hold a thread that others need: the master's while share 0 yields, or a worker's that
 * has to wake further workers of the real team, as in libomp's tree. */
void home_rescue(struct team *team)
{
    struct carry *carry = &team->carry;
    unsigned superstep = carry->superstep; /* read first, so that it cannot be the next call's */
    if (carry->serial != carry->open_serial)
        return;
    bool going_home = carry->going_home || superstep % 2 == 0;
    if (going_home || (!start_for_waiting_share(team, superstep) && carry->master_yields))
        preempt_shares(team);
}

bool home_send_all(struct team *team)
{
    if (!team->carry.announced)
        return true;
    home_rescue(team);
    bool home = team->carry.superstep % 2 == 0;
    home &= !preempt_shares(team);
    if (home) /* or the master's next system call would still be trapped */
        carrier_trap_calls(&team->pool.slots[0]->entry->carrier, false);
    return home;
}

void home_end_team(struct team *team)
{
    struct carry *carry = &team->carry;
    uint64_t fp_mode = cpu_fp_mode(); /* libomp would restore that of the thread which started the team */
    int saved_errno = errno;
    RUNTIME_CALL(team->runtime, GOMP_parallel_end);
    errno = saved_errno;
    if (team_inherits_fp_mode(team))
        cpu_change_fp_mode(cpu_fp_mode(), fp_mode);
    if (carry->size != team->pool.size)
        team->pool.size = team->pool.request = carry->size;
    team->waiting.spinning = team->waiting.mode != WAITS_ASLEEP;
    team->pool.slots[0]->sample.failed = carry->sampled;
    carry->went_home = true;
    carry->last_size = 0;
    team->pool.masks_known = false;
    team_release_carriers(team);
    carry->serial++;
    carry->going_home = false;
    carry->superstep = ++carry->last_superstep + 3; /* beyond every turn that was given out */
}

/* An idle worker sees its share's thread-local data too, in the runtime and in signal handlers. A handler
 * stays where it is, since the kernel has blocked the signal on that thread. */
struct thread_slot *home_borrowed_slot(void)
{
    struct thread_slot *slot = self.share ? self.share->slot : NULL;
    const struct thread_entry *entry = slot ? slot->fiber.carrier : NULL;
    return entry && entry->carrier.borrowed == slot && !entry->carrier.in_signal_handler &&
                   entry->tid == RAW_SYSCALL(SYS_gettid, 0)
               ? slot
               : NULL;
}

bool home_is_master_in_own_share(const struct thread_slot *slot)
{
    const struct thread_entry *entry = slot->entry;
    return slot == slot->team->pool.slots[0] && entry->carrier.in_own_share &&
           entry->tid == RAW_SYSCALL(SYS_gettid, 0);
}

pid_t home_thread_id(void)
{
    const struct thread_slot *slot = home_borrowed_slot();
    return GUARD(carry_thread_id, slot) ? slot->tid : (pid_t)RAW_SYSCALL(SYS_gettid, 0);
}

static void note_cause(struct team *team, const char *cause)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&team->carry.cause, &none, cause);
}

void home_leave_carrier(struct thread_slot *slot, const char *cause)
{
    note_cause(slot->team, cause);
    slot->fiber.wants_home = true;
    cpu_switch(&slot->fiber.context, slot->fiber.carrier_context);
}

/* Returns whether the caller is the master in its own share, and the real team runs. */
static bool start_from_master(struct thread_slot *slot, const char *cause)
{
    struct team *team = slot->team;
    struct thread_entry *entry = slot->entry;
    unsigned superstep = team->carry.superstep;
    if (slot != team->pool.slots[0] || superstep % 2 == 0)
        return slot == team->pool.slots[0];
    if (!home_is_master_in_own_share(slot))
        return false;
    carrier_trap_calls(&entry->carrier, false);
    entry->carrier.in_own_share = false; /* the fork may itself call a function that sends a share home */
    note_cause(team, cause);
    int saved_errno = errno;
    home_start_team(team, superstep);
    errno = saved_errno;
    while (team->carry.superstep == superstep)
        futex_wait(&team->carry.superstep, superstep, 0);
    return true;
}

/* Returns whether the caller now runs in the real team. */
static bool move(struct thread_slot *slot, const char *cause)
{
    if (home_borrowed_slot())
        home_leave_carrier(slot, cause);
    return slot->fiber.turn == TURN_HOME || start_from_master(slot, cause);
}

void home_move(const char *cause)
{
    const struct share *share = self.share;
    if (share && share->slot && !share->joined)
        move(share->slot, cause);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* Repeats for the runtime what regul has served: the nested teams of one, and the settings made in each. */
static void replay(struct share *share)
{
    const struct runtime *runtime = share->runtime;
    if (share->outer) {
        replay(share->outer);
        void (*start)(void (*)(void *), void *, unsigned) = runtime->entries[ENTRY_GOMP_parallel_start];
        start(do_nothing, NULL, 1);
    }
    if (share->max_threads)
        ((void (*)(int))runtime->entries[ENTRY_omp_set_num_threads])(share->max_threads);
    if (share->dynamic >= 0)
        ((void (*)(int))runtime->entries[ENTRY_omp_set_dynamic])(share->dynamic);
    share->joined = true;
}

bool home_join(struct share *share, const char *cause)
{
    if (!share->joined && share->slot && move(share->slot, cause)) {
        int saved_errno = errno;
        replay(share);
        errno = saved_errno;
    }
    return share->joined;
}
