#include "ompt_tool/fold/team.h"

#include <errno.h>
#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/mem/observer.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/sampling.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/threads.h"

#define WAITS_BITS 2
#define WAITS_MASK ((1U << WAITS_BITS) - 1)

struct team *_Atomic all_teams;

static pthread_key_t exit_key;
static bool have_exit_key;
static void (*_Atomic release_team)(struct team *);

static void at_thread_exit(void *unused)
{
    (void)unused;
    pid_t tid = own_entry ? own_entry->tid : 0;
    if (self.slot)
        atomic_compare_exchange_strong(&self.slot->tid, &tid, 0);
    affinity_epoch++;
    self.slot = NULL;
    self.epoch = 0;
    for (struct team *team; (team = self.teams);) {
        self.teams = team->next_of_thread;
        release_team(team);
    }
    if (own_entry)
        carrier_finish(&own_entry->carrier);
    thread_table_remove();
}

static void create_exit_key(void)
{
    have_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

void team_reserve_key(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
}

static bool watch_thread_exit(void)
{
    team_reserve_key();
    return have_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}

bool team_watch_thread_exit(void (*release)(struct team *))
{
    release_team = release;
    return watch_thread_exit();
}

void team_init(struct team *team, struct runtime *runtime, void (*preferred_cpus)(cpu_set_t *))
{
    turns_init(&team->pins, &team->pool, preferred_cpus);
    team->in_use = true;
    team->runtime = runtime;
    team->carry.serial = team->carry.superstep = 1;
    team->carry.group.team = team;
    team->carry.group.released = &team->launch.released;
    team->carry.group.announced = &team->carry.announced;
    team->next = all_teams;
    while (!atomic_compare_exchange_weak(&all_teams, &team->next, team))
        continue;
}

void team_attach(struct team *team)
{
    team->pool.master = thread_table_add();
    team->pool.request = 0;
    team->pool.size = 0;
    team->pool.masks_known = false;
    team->blocks.obstacle = NULL;
    team->blocks.timeouts = 0;
    team->call.running = team->waiting.spinning = false;
    team->waiting.mode = WAITS_USUAL;
    team->waiting.changed = false;
    team->next_of_thread = self.teams;
    self.teams = team;
}

bool team_add_slots(struct team *team, int count)
{
    for (; team->pool.slot_count < count; team->pool.slot_count++) {
        struct thread_slot *slot = aligned_alloc(_Alignof(struct thread_slot), sizeof *slot);
        if (!slot)
            return false;
        *slot = (struct thread_slot){.team = team, .fiber.turn = TURN_CLAIMED};
        slot->fiber.share = (struct share){.number = team->pool.slot_count,
                                           .level = 1,
                                           .team = team,
                                           .slot = slot,
                                           .runtime = team->runtime,
                                           .tickets = &team->carry.tickets};
        team->pool.slots[team->pool.slot_count] = slot;
    }
    return true;
}

void team_new_epoch(struct team *team)
{
    static atomic_uint epochs;
    unsigned epoch = atomic_fetch_add_explicit(&epochs, 2, memory_order_relaxed) + 1; /* never 0 */
    __atomic_store_n(&team->launch.epoch, epoch, __ATOMIC_RELAXED); /* the monitor reads it */
}

static void leave_usual_waits(struct team *team)
{
    team->waiting.usual = runtime_usual_waits(team->runtime);
    atomic_store_explicit(&team->waiting.changed, true, memory_order_relaxed);
}

void team_set_waits(struct team *team, enum waits waits)
{
    struct waiting *waiting = &team->waiting;
    if (waiting->mode == WAITS_USUAL && waits != WAITS_USUAL)
        leave_usual_waits(team);
    /* libgomp has one setting for all masters, so another team may have changed it. */
    if (waiting->mode != waits || team->runtime->spin_count)
        runtime_set_waits(team->runtime, waits, waiting->usual);
    waiting->mode = waits;
    waiting->spinning = waits != WAITS_ASLEEP;
}

void team_change_waits_mid_call(struct team *team, enum waits waits)
{
    static atomic_uint changes;
    struct waiting *waiting = &team->waiting;
    unsigned change = team->launch.wait_change;
    if ((change ? change & WAITS_MASK : waiting->mode) == waits)
        return;
    waiting->spinning = waits != WAITS_ASLEEP;
    if (!change && waiting->mode == WAITS_USUAL)
        leave_usual_waits(team);
    team->launch.wait_change = 1U << 31 | ++changes << WAITS_BITS | waits; /* never 0 */
}

void team_apply_wait_change(struct team *team)
{
    self.wait_change = team->launch.wait_change;
    if (self.wait_change)
        runtime_set_waits(team->runtime, self.wait_change & WAITS_MASK, team->waiting.usual);
}

void team_check_policy(pid_t tid)
{
    if (!process.settings.observe && GUARD(host_realtime, thread_is_realtime(tid)))
        process_stand_down("a thread that runs regions has a real-time scheduling policy");
}

void team_check_all_policies(void)
{
    for (const struct thread_entry *entry = NULL; (entry = thread_table_next(entry));)
        team_check_policy(entry->tid);
}

static void register_in_slot(struct thread_slot *slot, bool worker)
{
    struct thread_entry *entry = watch_thread_exit() ? thread_table_add() : NULL;
    turns_unpin_slot(&slot->team->pins, slot);
    slot->thread_pointer = cpu_thread_pointer();
    slot->frame = __builtin_frame_address(0);
    slot->fp_carried = slot->placed = false;
    slot->cpu = regul_has_nodes ? sched_getcpu() : 0;
    slot->entry = entry;
    slot->tid = entry ? entry->tid : 0;
    if (entry && worker)
        entry->slot = slot;
    slot->team->pool.changed = true;
    slot->team->pool.masks_known = false;
    affinity_epoch++;
    if (worker)
        team_check_policy(0);
}

void team_load_fp_state(struct thread_slot *slot)
{
    cpu_change_fp_mode(cpu_fp_mode(), slot->fp_mode);
    if (cpu_has_tiles)
        cpu_load_tiles(&slot->tiles);
    slot->fp_carried = false;
}

void team_save_fp_state(struct thread_slot *slot)
{
    uint64_t fp_mode = cpu_fp_mode();
    if (slot->fp_mode != fp_mode)
        slot->fp_mode = fp_mode;
    if (cpu_has_tiles)
        cpu_save_tiles(&slot->tiles);
}

static void enter_epoch(struct team *team)
{
    int saved_errno = errno;
    int number = RUNTIME_ASK(team->runtime, omp_get_thread_num);
    self.epoch = team->launch.epoch;
    if (number >= team->pool.slot_count) {
        self.slot = NULL;
        return;
    }
    struct thread_slot *slot = team->pool.slots[number];
    if (!own_entry || slot_thread(slot) != own_entry || (number > 0 && own_entry->slot != slot))
        register_in_slot(slot, number > 0);
    self.slot = slot;
    regul_observe_team_member(team, number);
    if (number == 0)
        team->call.size = RUNTIME_ASK(team->runtime, omp_get_num_threads);
    if (slot->fp_carried) {
        if (team_inherits_fp_mode(team)) /* the runtime has just set the mode, so only the flags carry over */
            slot->fp_mode = (cpu_fp_mode() & ~CPU_FP_FLAGS) | (slot->fp_mode & CPU_FP_FLAGS);
        team_load_fp_state(slot);
    }
    if (slot->spread)
        turns_end_spread(slot);
    if (team->call.way == REGUL_WAY_TURNS)
        turns_pin_self(&team->pins, slot);
    if (team->call.sampled)
        sampling_start(&slot->sample, team->call.sample_clock);
    errno = saved_errno;
}

void team_share_begin(struct team *team)
{
    self.inside = true;
    self.barriers = 0;
    if (self.epoch != team->launch.epoch)
        enter_epoch(team);
}

void team_share_end(void)
{
    struct thread_slot *slot = self.slot;
    self.inside = false;
    if (!slot)
        return;
    team_save_fp_state(slot);
    if (regul_has_nodes && !slot->pinned)
        slot->cpu = sched_getcpu();
    if (slot->sample.running)
        sampling_stop(&slot->sample);
}

/* It does no work, so it does not count as where the share has run. */
static void empty_share(void *team)
{
    team_share_begin(team);
    struct thread_slot *slot = self.slot;
    int cpu = slot ? slot->cpu : 0;
    team_share_end();
    if (slot)
        slot->cpu = cpu;
}

static void parking_share(void *team)
{
    empty_share(team);
    if (!self.slot || !own_entry)
        return;
    self.slot->blocks_sigsys = carrier_blocks_sigsys();
    own_entry->carrier.in_signal_handler = false; /* it may have left one by a jump */
}

void team_note_signal_mask(void)
{
    struct thread_slot *slot = own_entry ? own_entry->slot : NULL;
    sigsys_unblocked = false;
    if (slot && slot->team->pool.masks_known)
        slot->team->pool.masks_known = false;
}

void team_note_task(void)
{
    struct team *team = self.share ? self.share->team : self.slot ? self.slot->team : NULL;
    if (team && !team_inherits_fp_mode(team) && !team->pool.ran_tasks)
        team->pool.ran_tasks = true;
    team_need_runtime_barrier();
}

void team_renew_fp_modes(struct team *team, int first, int end)
{
    for (int number = first; team->runtime->kind == REGUL_LIBGOMP && number < MIN(end, team->pool.size);
         number++) {
        team->pool.slots[number]->fp_mode = cpu_fp_mode();
        team->pool.slots[number]->fp_carried = true;
    }
}

void team_dismiss_carriers(struct team *team)
{
    bool asleep = false;
    for (int number = 1; number < team->pool.slot_count; number++)
        asleep |= worker_carrier_dismiss(&team->pool.slots[number]->fiber.worker);
    if (asleep)
        worker_carriers_wake(&team->carry.group);
}

void team_release_carriers(struct team *team)
{
    struct blocks *blocks = &team->blocks;
    if (blocks->blocked_calls > 0 && --blocks->blocked_calls == 0)
        team->pool.masks_known = false;
    if (!blocks->called && !blocks->placed)
        return;
    team_dismiss_carriers(team);
    turns_release_carriers(&team->pins);
    blocks->called = blocks->placed = false;
    blocks->count = 0;
}

static void run_empty_region(struct team *team, int size, enum waits waits, void (*share)(void *))
{
    team_release_carriers(team);
    if (team->pool.request != size)
        turns_unpin_all(&team->pins);
    team->call.way = REGUL_WAY_PARALLEL;
    team->call.sampled = false;
    team_new_epoch(team);
    team_set_waits(team, waits);
    runtime_run_region(team->runtime, share, team, size, team->call.binding);
    team->pool.ran_tasks = false;
    team->pool.request = size;
    team->pool.size = team->call.size;
    team->pool.binding = team->call.binding;
}

void team_prime_pool(struct team *team, int size, enum waits waits)
{
    run_empty_region(team, size, waits, empty_share);
}

void team_park_pool(struct team *team, int size)
{
    run_empty_region(team, size, WAITS_ASLEEP, parking_share);
    team->pool.masks_known = true;
    team->blocks.blocked_calls = 0;
}

/* With more threads than CPUs, libgomp hardly spins. */
bool team_is_parked(const struct team *team)
{
    bool hardly_spins = team->runtime->kind == REGUL_LIBGOMP && team->pool.size > process_machine.most_cpus;
    return team->pool.masks_known && (!team->waiting.spinning || hardly_spins);
}

/* Within an inactive region, libomp's setting holds only until that region ends. */
static void restore_waits(struct team *team)
{
    const struct runtime *runtime = team->runtime;
    if (team->waiting.mode != WAITS_USUAL && runtime->kind == REGUL_LIBOMP &&
        RUNTIME_ASK(runtime, omp_get_level) > 0) {
        runtime_set_waits(runtime, WAITS_USUAL, team->waiting.usual);
        team->waiting.spinning = true;
    } else {
        team_set_waits(team, WAITS_USUAL);
    }
}

void team_forget_pool(const struct runtime *runtime)
{
    struct team *team = team_find(runtime);
    if (!team || (team->call.running && !team->call.alone) ||
        (!team->pool.request && !team->pool.size && team->waiting.mode == WAITS_USUAL))
        return;
    team_release_carriers(team);
    turns_stop(&team->pins);
    restore_waits(team);
    team->pool.masks_known = false;
    team->pool.request = 0;
    team->pool.size = 0;
}

/* pthread_getcpuclockid makes the same id, but must not be given a thread that may have ended. */
static clockid_t cpu_clock_of(pid_t tid)
{
    const unsigned per_thread_scheduler_time = 6;
    return (clockid_t)(~(unsigned)tid << 3 | per_thread_scheduler_time);
}

int64_t team_cpu_time_ns(const struct team *team)
{
    int64_t total_ns = 0;
    for (int number = 0; number < team->pool.slot_count; number++) {
        pid_t tid = team->pool.slots[number]->tid;
        total_ns += tid ? regul_clock_ns(cpu_clock_of(tid)) : 0;
    }
    return total_ns;
}

void team_repin_all(void)
{
    for (struct team *team = all_teams; team; team = team->next)
        turns_repin(&team->pins);
}

void team_after_fork(void)
{
    affinity_restore_in_child(own_entry);
    thread_table_after_fork();
    for (struct team *team = self.teams; team; team = team->next_of_thread) {
        pthread_mutex_init(&team->pins.lock, NULL);
        team->pins.cores = 0;
        team->pool.master = NULL;
        team_set_waits(team, WAITS_USUAL);
    }
    self.teams = NULL;
    self.slot = NULL;
    all_teams = NULL;
}
