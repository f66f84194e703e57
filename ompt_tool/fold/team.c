#include "ompt_tool/fold/team.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/mem/observer.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/sampling.h"

_Thread_local struct thread_self self;
struct team *_Atomic all_teams;

static pthread_key_t exit_key;
static bool have_exit_key;

static void at_thread_exit(void *unused)
{
    (void)unused;
    pid_t tid = gettid();
    if (self.seat)
        atomic_compare_exchange_strong(&self.seat->tid, &tid, 0);
    self.seat = NULL;
    self.notice = 0;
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

bool team_add_seats(struct team *team, int count)
{
    for (; team->seat_count < count; team->seat_count++) {
        struct seat *seat = aligned_alloc(_Alignof(struct seat), sizeof *seat);
        if (!seat)
            return false;
        *seat = (struct seat){.team = team, .fiber.turn = TURN_CLAIMED};
        seat->fiber.share = (struct share){.number = team->seat_count,
                                           .level = 1,
                                           .team = team,
                                           .seat = seat,
                                           .runtime = team->runtime,
                                           .tickets = &team->carry.tickets};
        team->seats[team->seat_count] = seat;
    }
    return true;
}

void team_give_notice(struct team *team)
{
    static atomic_uint notices;
    team->launch.notice = atomic_fetch_add_explicit(&notices, 2, memory_order_relaxed) + 1; /* never 0 */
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

static void take_seat(struct seat *seat, bool worker)
{
    struct thread_entry *entry = watch_thread_exit() ? thread_table_add() : NULL;
    turns_vacate(seat);
    seat->thread_pointer = cpu_thread_pointer();
    seat->frame = __builtin_frame_address(0);
    seat->fp_carried = false;
    seat->entry = entry;
    seat->tid = entry ? entry->tid : 0;
    if (entry && worker)
        entry->seat = seat;
    seat->team->regrouped = true;
    affinity_epoch++;
}

void team_load_fp_state(struct seat *seat)
{
    cpu_change_fp_mode(cpu_fp_mode(), seat->fp_mode);
    if (cpu_has_tiles)
        cpu_load_tiles(&seat->tiles);
    seat->fp_carried = false;
}

void team_save_fp_state(struct seat *seat)
{
    uint64_t fp_mode = cpu_fp_mode();
    if (seat->fp_mode != fp_mode)
        seat->fp_mode = fp_mode;
    if (cpu_has_tiles)
        cpu_save_tiles(&seat->tiles);
}

static void attend(struct team *team)
{
    int saved_errno = errno;
    int number = RUNTIME_ASK(team->runtime, omp_get_thread_num);
    self.notice = team->launch.notice;
    if (number >= team->seat_count) {
        self.seat = NULL;
        return;
    }
    struct seat *seat = team->seats[number];
    if (!own_entry || team_seat_entry(seat) != own_entry || (number > 0 && own_entry->seat != seat))
        take_seat(seat, number > 0);
    self.seat = seat;
    regul_observe_seat(team, number);
    if (number == 0)
        team->call.size = RUNTIME_ASK(team->runtime, omp_get_num_threads);
    if (seat->fp_carried)
        team_load_fp_state(seat);
    if (seat->scattered)
        turns_settle(seat);
    if (team->call.way == REGUL_WAY_TURNS)
        turns_join(seat);
    if (team->call.sampled)
        sampling_start(seat);
    errno = saved_errno;
}

void team_share_begin(struct team *team)
{
    self.inside = true;
    if (self.notice != team->launch.notice)
        attend(team);
}

void team_share_end(void)
{
    struct seat *seat = self.seat;
    self.inside = false;
    if (!seat)
        return;
    team_save_fp_state(seat);
    if (seat->sampled)
        sampling_stop(seat);
}

static void empty_share(void *team)
{
    team_share_begin(team);
    team_share_end();
}

void team_muster(struct team *team, int size, enum waits waits)
{
    if (team->pool_request != size)
        turns_release(team);
    team->call.way = REGUL_WAY_PARALLEL;
    team->call.sampled = false;
    team_give_notice(team);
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
    self.seat = NULL;
    all_teams = NULL;
}
