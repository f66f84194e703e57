#include "ompt_tool/control/monitor.h"

#include <stdlib.h>
#include <sys/sysinfo.h>

#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/policy/contention.h"
#include "libregul/sys/load.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/threads.h"

enum pace {
    STOPPED,
    DORMANT,
    SLOW,
    FAST
};

#define FAST_TICK_NS (2 * REGUL_MS)
#define DAEMON_TICK_NS (5 * REGUL_MS)
#define SLOW_TICK_NS (25 * REGUL_MS)
#define DORMANT_TICK_NS REGUL_SECOND
#define LOAD_SPAN_NS (48 * REGUL_MS)
#define SWITCH_SPAN_NS (250 * REGUL_MS)
#define SERIAL_AFTER_NS (10 * REGUL_MS)
#define EARLY_NS (10 * REGUL_MS) /* programs that were started together show up by then */
#define RETRY_NS (100 * REGUL_MS)
/* A carried call that has used no CPU time for this long is asleep, and not just waiting for a CPU. */
#define ASLEEP_AFTER_NS (20 * REGUL_MS)

static _Atomic enum pace pace;
static atomic_uint nudges;
static _Atomic int64_t failed_at_ns;
static struct regul_contention contention;
static int online_cpus;

struct watch {
    struct regul_load load;
    int64_t began_ns, active_at_ns, urgent_at_ns, switch_read_at_ns, ticked_at_ns;
    double lent_core_ns; /* since the load was last read */
    int other_threads_cores, placed_on_cpus;
    unsigned random;
};

static int64_t cpu_time_ns(const struct team *team)
{
    return regul_clock_ns(team->call.way == REGUL_WAY_CARRY ? team->master_clock : CLOCK_PROCESS_CPUTIME_ID);
}

static bool overruns(const struct team *team, int64_t now_ns)
{
    int64_t began_ns = team->call.watched_from_ns, limit_ns = team->call.overrun_ns;
    int64_t excess_ns = now_ns - (began_ns ? began_ns : team->watched_since_ns) - limit_ns;
    if (limit_ns == 0 || excess_ns < 0)
        return false;
    int64_t due_ns = MIN(limit_ns, now_ns - team->watched_since_ns) / 2;
    return cpu_time_ns(team) - team->watched_cpu_ns >= due_ns ||
           (team->call.way == REGUL_WAY_CARRY && excess_ns > ASLEEP_AFTER_NS);
}

/* Gives the call all its threads, and all its cores unless the user has fixed them. */
static void step_in(struct team *team, unsigned state, int64_t now_ns)
{
    struct call *call = &team->call;
    call->overran_at_ns = now_ns;
    pthread_mutex_lock(&team->pins.lock);
    if (atomic_compare_exchange_strong(&call->state, &state, state | CALL_OVERRAN)) {
        if (!call->forced)
            turns_release_locked(team);
        else if (call->cores < process.machine.cpus && !team->spinning && !team->runtime->spins)
            turns_confine(team, call->cores);
    }
    pthread_mutex_unlock(&team->pins.lock);
    if (!call->forced && call->state & CALL_OVERRAN)
        claims_take_back(team);
}

/* Returns whether the team has been at work since the last look. */
static bool watch_team(struct team *team, int64_t now_ns)
{
    unsigned state = atomic_load_explicit(&team->call.state, memory_order_acquire);
    /* A call claims its cores before it shows, and the daemon may preempt it in between. */
    bool idle = team->idle, claimed = team->watched_idle && !idle;
    bool moved = claimed || (state | CALL_OVERRAN) != (team->watched_state | CALL_OVERRAN);
    if (moved) {
        team->watched_since_ns = now_ns;
        team->watched_state = state;
        if (state & CALL_FOLDED)
            team->watched_cpu_ns = cpu_time_ns(team);
    } else if (state & CALL_FOLDED && !(state & CALL_OVERRAN) && overruns(team, now_ns)) {
        step_in(team, state, now_ns);
    }
    if (team->call.state & CALL_OVERRAN && team->call.way == REGUL_WAY_CARRY)
        home_rescue(team);
    bool active = moved || state & CALL_RUNNING;
    /* A call that began just as its team was marked idle is put right here too. */
    if (idle ? state & CALL_RUNNING : !active && now_ns - team->watched_since_ns >= SERIAL_AFTER_NS) {
        team->idle = idle = !active;
        claims_send();
    }
    if (idle && !process.contended)
        turns_set_roaming(team, false);
    team->watched_idle = idle;
    return active;
}

/* Two programs pinned to one CPU both see the idle one, so each moves only by chance. */
static void leave_shared_cpus(struct watch *watch)
{
    for (struct team *team = all_teams; team; team = team->next)
        if (team->pins.cores > 0 && !team->idle && watch->load.own_cores < 0.75 * team->pins.cores &&
            watch->load.other_cores > 0.25 && rand_r(&watch->random) % 3 > 0)
            turns_move(team, &watch->load.idle);
}

static struct regul_demand demand(void)
{
    int widest = 1, awake = 0;
    for (const struct team *team = all_teams; team; team = team->next) {
        if (!team->in_use)
            continue;
        widest = MAX(widest, team->widest);
        awake += team->awake + (team->call.state & CALL_OVERRAN ? team->carry.size : 0);
    }
    return (struct regul_demand){process.machine.cpus, MIN(widest, process.machine.usable), MAX(awake, 1)};
}

static void publish_contention(void)
{
    if (process.free_cores != contention.free_cores) /* every barrier reads this cache line */
        process.free_cores = contention.free_cores;
    if (process.contended != contention.contended)
        process.contended = contention.contended;
}

/* A daemon's jobs are runnable too, and give way when asked. */
static bool run_queue_counts(void)
{
    return process.machine.cpus >= online_cpus && process.waiting == 0 && process.jobs_running == 0;
}

void monitor_sample_first(void)
{
    const struct regul_machine *machine = &process.machine;
    online_cpus = get_nprocs();
    contention = (struct regul_contention){0};
    int runnable = machine->cpus >= online_cpus ? regul_load_runnable("") : 0;
    if (run_queue_counts())
        regul_contention_add_run_queue(&contention, (struct regul_demand){machine->cpus, machine->usable, 1},
                                       runnable, true, 0);
    publish_contention();
}

static void read_load(struct watch *watch, int64_t now_ns)
{
    const struct regul_machine *machine = &process.machine;
    struct regul_load *load = &watch->load;
    int64_t span_ns = now_ns - load->read_at_ns;
    if (span_ns < LOAD_SPAN_NS * (1 + machine->cpus / 16))
        return;
    double own_jobs_cores = watch->lent_core_ns / (double)span_ns;
    watch->lent_core_ns = 0;
    if (!regul_load_read(load, "", &machine->allowed, regul_clock_ns(CLOCK_PROCESS_CPUTIME_ID), now_ns))
        return;
    regul_contention_add_busy_time(&contention, demand(), load->other_cores - own_jobs_cores, now_ns);
    leave_shared_cpus(watch);

    /* What is still busy after the workers have stopped spinning is the program's own threads. */
    int cores = now_ns - watch->active_at_ns > span_ns + SERIAL_AFTER_NS ? (int)(load->own_cores + 0.6) : 0;
    if (cores != watch->other_threads_cores)
        claims_set_other_threads(watch->other_threads_cores = cores);
}

static bool any_team(void)
{
    for (const struct team *team = all_teams; team; team = team->next)
        if (team->in_use)
            return true;
    return false;
}

/* The thread has inherited the mask of a master, which may be bound or pinned. */
static void place_monitor(struct watch *watch)
{
    if (watch->placed_on_cpus == process.machine.cpus)
        return;
    watch->placed_on_cpus = process.machine.cpus;
    sched_setaffinity(0, sizeof process.machine.allowed, &process.machine.allowed);
}

/* Returns the pace until the next tick. */
static enum pace tick(struct watch *watch, int64_t now_ns, bool *waited_for)
{
    for (struct team *team = all_teams; team; team = team->next) {
        if (team->in_use && watch_team(team, now_ns))
            watch->active_at_ns = now_ns;
        if (team->urgent && atomic_exchange(&team->urgent, false))
            watch->urgent_at_ns = now_ns;
    }
    if (process.waiting > 0)
        watch->lent_core_ns += (double)(now_ns - watch->ticked_at_ns) * claims_lent();
    watch->ticked_at_ns = process.stats->seen_ns = now_ns;
    bool connected = claims_poll(now_ns);
    *waited_for = connected && (process.waiting > 0 || now_ns - watch->began_ns < SLOW_TICK_NS);
    int runnable = run_queue_counts() ? regul_load_runnable("") : 0;
    contention.unsure = false;
    if (runnable > 0)
        regul_contention_add_run_queue(&contention, demand(), runnable - 1, false, now_ns);
    read_load(watch, now_ns);
    publish_contention();
    if (now_ns - watch->switch_read_at_ns >= SWITCH_SPAN_NS) {
        watch->switch_read_at_ns = now_ns;
        process.disabled = regul_config_disabled();
    }
    if (now_ns - watch->urgent_at_ns < 2 * SLOW_TICK_NS || contention.unsure ||
        now_ns - watch->began_ns < EARLY_NS)
        return FAST;
    return connected || now_ns - watch->active_at_ns < DORMANT_TICK_NS ? SLOW : DORMANT;
}

static void *monitor_main(void *unused)
{
    (void)unused;
    cpu_change_fp_mode(cpu_fp_mode(), CPU_PLAIN_FP_MODE);
    int64_t now_ns = regul_now_ns();
    struct watch watch = {.began_ns = now_ns,
                          .active_at_ns = now_ns,
                          .switch_read_at_ns = now_ns,
                          .ticked_at_ns = now_ns,
                          .random = (unsigned)now_ns};
    for (;; now_ns = regul_now_ns()) {
        unsigned seen = nudges;
        if (!any_team()) { /* a process ends only with its last thread */
            enum pace stopped = STOPPED;
            pace = stopped;
            if (!any_team() || !atomic_compare_exchange_strong(&pace, &stopped, SLOW))
                return NULL;
        }
        place_monitor(&watch);
        bool waited_for;
        enum pace next = tick(&watch, now_ns, &waited_for);
        pace = next;
        bool serial = now_ns - watch.active_at_ns > SLOW_TICK_NS;
        futex_wait(&nudges, seen,
                   next == FAST            ? FAST_TICK_NS
                   : next == DORMANT       ? DORMANT_TICK_NS
                   : waited_for && !serial ? DAEMON_TICK_NS
                                           : SLOW_TICK_NS);
    }
}

void monitor_nudge(void)
{
    nudges++;
    futex_wake(&nudges);
}

/* If this races with the monitor slowing down, the call is only watched a tick later. */
static bool hasten(enum pace needed)
{
    if (atomic_exchange(&pace, needed) != STOPPED) {
        monitor_nudge();
        return true;
    }
    int64_t now_ns = regul_now_ns();
    bool may_try = !failed_at_ns || now_ns - failed_at_ns > RETRY_NS;
    if (may_try && thread_start(NULL, "regul-monitor", monitor_main, NULL))
        return true;
    if (may_try)
        failed_at_ns = now_ns;
    pace = STOPPED;
    return false;
}

bool monitor_attend(struct team *team, int64_t overrun_ns)
{
    bool urgent = overrun_ns > 0 && overrun_ns < 2 * SLOW_TICK_NS;
    if (urgent && !atomic_load_explicit(&team->urgent, memory_order_relaxed))
        team->urgent = true;
    enum pace needed = urgent ? FAST : SLOW;
    return pace >= needed || hasten(needed);
}

void monitor_after_fork(void)
{
    pace = STOPPED;
}
