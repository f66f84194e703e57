#include "ompt_tool/fold/team.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/mem/observer.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/sampling.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"

_Thread_local struct thread_self self;
struct team *_Atomic all_teams;

static pthread_key_t exit_key;
static bool have_exit_key;

static void at_thread_exit(void *unused)
{
    (void)unused;
    pid_t tid = gettid();
    if (self.slot)
        atomic_compare_exchange_strong(&self.slot->tid, &tid, 0);
    self.slot = NULL;
    self.epoch = 0;
    for (struct team *team; (team = self.teams);) {
        self.teams = team->next_of_thread;
        turns_stop(team);
        carry_dismiss(team);
        team->idle = true;
        claims_send();
        team->in_use = false;
        monitor_nudge();
    }
    if (own_entry)
        carrier_finish(&own_entry->carrier);
    thread_table_remove();
}

static void create_exit_key(void)
{
    have_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

static bool watch_thread_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    return have_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}

/* A thread that replaces another inherits what was learnt about the regions. */
static struct team *adopt_or_allocate(struct runtime *runtime)
{
    for (struct team *team = all_teams; team; team = team->next)
        if (team->runtime == runtime && !atomic_exchange(&team->in_use, true))
            return team;
    struct team *team = aligned_alloc(_Alignof(struct team), sizeof *team);
    if (!team)
        return NULL;
    memset(team, 0, sizeof *team);
    pthread_mutex_init(&team->pins.lock, NULL);
    team->in_use = team->idle = true;
    team->runtime = runtime;
    team->carry.serial = team->carry.phase = 1;
    team->next = all_teams;
    while (!atomic_compare_exchange_weak(&all_teams, &team->next, team))
        continue;
    return team;
}

struct team *team_create(struct runtime *runtime)
{
    int saved_errno = errno;
    struct team *team = watch_thread_exit() ? adopt_or_allocate(runtime) : NULL;
    if (team) {
        team->master = thread_table_add();
        pthread_getcpuclockid(pthread_self(), &team->master_clock);
        team->busy = team->spinning = team->call.repeatable = false;
        team->pool_request = team->pool_size = 0;
        team->waits = WAITS_USUAL;
        team->next_of_thread = self.teams;
        self.teams = team;
    }
    errno = saved_errno;
    return team;
}

bool team_add_slots(struct team *team, int count)
{
    for (; team->slot_count < count; team->slot_count++) {
        struct thread_slot *slot = aligned_alloc(_Alignof(struct thread_slot), sizeof *slot);
        if (!slot)
            return false;
        *slot = (struct thread_slot){.team = team, .fiber.turn = TURN_CLAIMED};
        slot->fiber.share = (struct share){.number = team->slot_count,
                                           .level = 1,
                                           .team = team,
                                           .slot = slot,
                                           .runtime = team->runtime,
                                           .tickets = &team->carry.tickets};
        team->slots[team->slot_count] = slot;
    }
    return true;
}

void team_new_epoch(struct team *team)
{
    static atomic_uint epochs;
    team->launch.epoch = atomic_fetch_add_explicit(&epochs, 2, memory_order_relaxed) + 1; /* never 0 */
}

void team_set_waits(struct team *team, enum waits waits)
{
    if (team->waits == WAITS_USUAL && waits != WAITS_USUAL)
        team->usual_waits = runtime_usual_waits(team->runtime);
    /* All of libgomp's masters share one setting, so the last call's choice holds. */
    if (team->waits != waits || team->runtime->spin_count)
        runtime_set_waits(team->runtime, waits, team->usual_waits);
    team->waits = waits;
    team->spinning = waits != WAITS_ASLEEP;
}

static void take_slot(struct thread_slot *slot, bool worker)
{
    struct thread_entry *entry = watch_thread_exit() ? thread_table_add() : NULL;
    turns_vacate(slot);
    slot->thread_pointer = cpu_thread_pointer();
    slot->frame = __builtin_frame_address(0);
    slot->fp_carried = false;
    slot->entry = entry;
    slot->tid = entry ? entry->tid : 0;
    if (entry && worker)
        entry->slot = slot;
    slot->team->regrouped = true;
    affinity_epoch++;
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

static void attend(struct team *team)
{
    int saved_errno = errno;
    int number = RUNTIME_ASK(team->runtime, omp_get_thread_num);
    self.epoch = team->launch.epoch;
    if (number >= team->slot_count) {
        self.slot = NULL;
        return;
    }
    struct thread_slot *slot = team->slots[number];
    if (!own_entry || team_slot_entry(slot) != own_entry || (number > 0 && own_entry->slot != slot))
        take_slot(slot, number > 0);
    self.slot = slot;
    regul_observe_team_member(team, number);
    if (number == 0)
        team->call.size = RUNTIME_ASK(team->runtime, omp_get_num_threads);
    if (slot->fp_carried)
        team_load_fp_state(slot);
    if (slot->scattered)
        turns_settle(slot);
    if (team->call.way == REGUL_WAY_TURNS)
        turns_join(slot);
    if (team->call.sampled)
        sampling_start(slot);
    errno = saved_errno;
}

void team_share_begin(struct team *team)
{
    self.inside = true;
    if (self.epoch != team->launch.epoch)
        attend(team);
}

void team_share_end(void)
{
    struct thread_slot *slot = self.slot;
    self.inside = false;
    if (!slot)
        return;
    team_save_fp_state(slot);
    if (slot->sampled)
        sampling_stop(slot);
}

static void empty_share(void *team)
{
    team_share_begin(team);
    team_share_end();
}

void team_prime_pool(struct team *team, int size, enum waits waits)
{
    if (team->pool_request != size)
        turns_release(team);
    team->call.way = REGUL_WAY_PARALLEL;
    team->call.sampled = false;
    team_new_epoch(team);
    team_set_waits(team, waits);
    runtime_run_region(team->runtime, empty_share, team, size, team->call.binding);
    team->pool_request = size;
    team->pool_size = team->call.size;
    team->pool_binding = team->call.binding;
}

void team_forget_pool(const struct runtime *runtime)
{
    struct team *team = team_find(runtime);
    if (!team || (team->busy && !team->call.alone) || (!team->pool_request && !team->pool_size))
        return;
    turns_stop(team);
    team_set_waits(team, WAITS_USUAL);
    team->pool_request = team->pool_size = 0;
    team->call.repeatable = false;
}

void team_after_fork(void)
{
    affinity_restore_in_child(own_entry);
    thread_table_after_fork();
    for (struct team *team = self.teams; team; team = team->next_of_thread) {
        pthread_mutex_init(&team->pins.lock, NULL);
        team->pins.cores = 0;
        team->master = NULL;
        team_set_waits(team, WAITS_USUAL);
    }
    self.teams = NULL;
    self.slot = NULL;
    all_teams = NULL;
}
