#include "ompt_tool/control/monitor.h"

#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/policy/contention.h"
#include "libregul/store/decision_cache.h"
#include "libregul/sys/load.h"
#include "libregul/sys/shared_futex.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/borrowing.h"
#include "ompt_tool/control/cpuset.h"
#include "ompt_tool/control/regulator.h"
#include "ompt_tool/control/withdraw.h"
#include "ompt_tool/process/daemon_log.h"
#include "ompt_tool/process/resources.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

enum pace {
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
/* Fast ticks take 2% of a core. So they slow down as the run goes on, except for this long after a call has
 * overrun. */
#define OVERRUN_SPAN_NS (16 * REGUL_SECOND)
#define TICKS_PER_AGE 16
#define STARVED_CORES 0.05
#define EARLY_NS (10 * REGUL_MS) /* programs that were started together show up by then */

/* Serializes starting and stopping the thread. The monitor itself never takes it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct own_thread thread;
static atomic_bool running, stopping; /* the first is set only once the thread exists */

static _Atomic enum pace pace;
static atomic_uint wakeups;
static struct regul_contention contention;
static cpu_set_t online_cpus;

/* Only the monitor's thread uses this. */
struct monitor {
    struct regul_load load;
    int64_t began_ns, active_at_ns, urgent_at_ns, overran_at_ns, load_read_at_ns, switch_read_at_ns;
    int other_threads_cores;
    unsigned random;
};

/* A pinned team that gets little time on busy CPUs shares them with another program, or with another thread
 * of this one. Two programs pinned to one CPU both see the idle one, so each moves only at random. */
static void leave_shared_cpus(struct monitor *monitor, int64_t span_ns)
{
    for (struct team *team = all_teams; team; team = team->next) {
        struct regulator *regulator = regulator_of(team);
        int64_t before_ns = regulator->watch.pinned_cpu_ns;
        regulator->watch.pinned_cpu_ns = team->pins.cores > 0 ? team_cpu_time_ns(team) : 0;
        double cores = (double)(regulator->watch.pinned_cpu_ns - before_ns) / (double)span_ns;
        if (team->pins.cores > 0 && !regulator->claim.idle &&
            (before_ns ? cores : monitor->load.own_cores) < 0.75 * team->pins.cores &&
            rand_r(&monitor->random) % 3 > 0)
            turns_move_to_idle(&team->pins, &monitor->load.idle, before_ns && cores < STARVED_CORES);
    }
}

static struct regul_demand demand(void)
{
    int widest = 1, awake = 0;
    for (struct team *team = all_teams; team; team = team->next) {
        const struct regulator *regulator = regulator_of(team);
        if (!team->in_use)
            continue;
        widest = MAX(widest, regulator->claim.widest);
        awake += regulator->watch.seen_awake;
    }
    return (struct regul_demand){process_machine.cpus, MIN(widest, process_machine.usable), MAX(awake, 1)};
}

static void publish_contention(void)
{
    if (system_state.free_cores != contention.free_cores) /* every barrier reads this cache line */
        system_state.free_cores = contention.free_cores;
    bool contended = contention.contended && !system_state.confined;
    if (system_state.contended != contended) {
        system_state.contended_since_ns = regul_now_ns();
        system_state.contended = contended;
    }
}

static bool has_whole_machine(void)
{
    return CPU_EQUAL(&process_machine.allowed, &online_cpus);
}

/* The run queue's length is for the whole machine. It also counts the daemon's jobs, which are no
 * competitors, and which may be running unless the daemon has said otherwise. */
static bool run_queue_counts(void)
{
    return has_whole_machine() && !daemon_offer.awaited && daemon_offer.waiting == 0 &&
           daemon_offer.jobs_running == 0;
}

void monitor_sample_first(void)
{
    const struct regul_machine *machine = &process_machine;
    regul_load_online_cpus(&online_cpus);
    contention = (struct regul_contention){0};
    int runnable = has_whole_machine() ? regul_load_runnable("") : 0;
    if (run_queue_counts())
        regul_contention_add_run_queue(&contention, (struct regul_demand){machine->cpus, machine->usable, 1},
                                       runnable, true, 0);
    publish_contention();
}

static void read_load(struct monitor *monitor, int64_t now_ns)
{
    const struct regul_machine *machine = &process_machine;
    struct regul_load *load = &monitor->load;
    int64_t span_ns = now_ns - monitor->load_read_at_ns;
    if (span_ns < LOAD_SPAN_NS * (1 + machine->cpus / 16))
        return;
    double own_jobs_cores = (double)claims_take_lent_ns(now_ns) / (double)span_ns;
    monitor->load_read_at_ns = now_ns;
    bool known =
        regul_load_read(load, "", &machine->allowed, regul_clock_ns(CLOCK_PROCESS_CPUTIME_ID), now_ns);
    if (!system_state.confined) /* a team that starves must move even if no CPU is known to be idle */
        leave_shared_cpus(monitor, span_ns);
    if (!known)
        return;
    regul_contention_add_busy_time(&contention, demand(), load->other_cores - own_jobs_cores, now_ns);

    /* What is still busy after the workers have stopped spinning is the program's own threads. */
    int cores = now_ns - monitor->active_at_ns > span_ns + SERIAL_AFTER_NS ? (int)(load->own_cores + 0.6) : 0;
    if (cores != monitor->other_threads_cores)
        claims_set_other_threads(monitor->other_threads_cores = cores);
}

static bool any_team(void)
{
    for (const struct team *team = all_teams; team; team = team->next)
        if (team->in_use)
            return true;
    return false;
}

static bool any_team_pinned(void)
{
    for (const struct team *team = all_teams; team; team = team->next)
        if (team->pins.cores)
            return true;
    return false;
}

static void follow_outside_changes(void)
{
    system_state.disabled = GUARD(switch_disable, regul_config_disabled());
    cpuset_follow();
    resources_quota_is_due = true;
    if (rank_table.own) {
        regul_rank_table_check(&rank_table);
        ranks_refresh();
    }
}

/* A process in a serial phase claims one core. */
static void log_daemon(bool connected, int64_t now_ns)
{
    int claimed = connected ? MAX(claims_cores(), 1) : 0;
    daemon_log_set(live_daemon_levels(claimed, daemon_offer.jobs_running, daemon_offer.waiting), now_ns);
}

/* Returns the pace until the next tick. waited_for says that the daemon may soon want a core. */
static enum pace tick(struct monitor *monitor, int64_t now_ns, bool *waited_for)
{
    SYSTEM_CALLS_OR_RETURN(SLOW);
    cpuset_place_monitor();
    /* This comes before any lock, whose holder may be pinned behind a real-time thread. */
    if (any_team_pinned() || now_ns - monitor->switch_read_at_ns >= SWITCH_SPAN_NS)
        GUARD(host_realtime_later, team_check_all_policies());
    if (process_stood_down)
        return SLOW;
    for (struct team *team = all_teams; team; team = team->next) {
        struct regulator *regulator = regulator_of(team);
        if (team->in_use && watch_check(&regulator->watch, team, &regulator->claim, now_ns))
            monitor->active_at_ns = now_ns;
        if (regulator->watch.urgent && atomic_exchange(&regulator->watch.urgent, false))
            monitor->urgent_at_ns = now_ns;
        monitor->overran_at_ns = MAX(monitor->overran_at_ns, regulator->watch.overran_at_ns);
    }
    process.stats->seen_ns = now_ns;
    bool connected = claims_poll(now_ns);
    log_daemon(connected, now_ns);
    *waited_for = connected && (daemon_offer.waiting > 0 || now_ns - monitor->began_ns < SLOW_TICK_NS);
    int runnable = run_queue_counts() && !system_state.confined ? regul_load_runnable("") : 0;
    contention.unsure = false;
    if (runnable > 0)
        regul_contention_add_run_queue(&contention, demand(), runnable - 1, false, now_ns);
    read_load(monitor, now_ns);
    regul_decision_cache_write();
    publish_contention();
    if (rank_table.own)
        borrowing_tick(now_ns);
    if (now_ns - monitor->switch_read_at_ns >= SWITCH_SPAN_NS) {
        monitor->switch_read_at_ns = now_ns;
        follow_outside_changes();
    }
    if (now_ns - monitor->urgent_at_ns < 2 * SLOW_TICK_NS || contention.unsure ||
        now_ns - monitor->began_ns < EARLY_NS)
        return FAST;
    return connected || now_ns - monitor->active_at_ns < DORMANT_TICK_NS ? SLOW : DORMANT;
}

/* waited_for is as tick has set it. */
static int64_t tick_length_ns(const struct monitor *monitor, enum pace next, bool waited_for, int64_t now_ns)
{
    bool serial = now_ns - monitor->active_at_ns > SLOW_TICK_NS;
    int64_t slow_ns = waited_for && !serial ? DAEMON_TICK_NS : SLOW_TICK_NS;
    if (next != FAST)
        return next == DORMANT ? DORMANT_TICK_NS : slow_ns;
    if (contention.unsure || (monitor->overran_at_ns && now_ns - monitor->overran_at_ns < OVERRUN_SPAN_NS))
        return FAST_TICK_NS;
    return MIN(MAX((now_ns - monitor->began_ns) / TICKS_PER_AGE, FAST_TICK_NS), slow_ns);
}

/* In a rank, other ranks wake the monitor too. */
static atomic_uint *wake_word(void)
{
    return rank_table.own ? &rank_table.own->monitor_word : &wakeups;
}

/* Being woken by another rank is no reason for a tick. */
static void sleep_until(int64_t until_ns, unsigned seen)
{
    for (int64_t now_ns = 0; wakeups == seen && !process_stood_down && now_ns < until_ns;
         now_ns = regul_now_ns()) {
        atomic_uint *word = wake_word();
        unsigned value = *word;
        if (rank_table.own)
            borrowing_follow();
        if (wakeups == seen)
            regul_shared_futex_wait(word, value, MAX(until_ns - regul_now_ns(), 1));
    }
}

static void monitor_main(void *unused)
{
    (void)unused;
    cpu_change_fp_mode(cpu_fp_mode(), CPU_PLAIN_FP_MODE);
    cpuset_forget_monitor();
    int64_t now_ns = regul_now_ns();
    struct monitor monitor = {
        .began_ns = now_ns, .active_at_ns = now_ns, .switch_read_at_ns = now_ns, .random = (unsigned)now_ns};
    for (unsigned seen = wakeups; !stopping && !process_stood_down; seen = wakeups) {
        bool waited_for = false;
        now_ns = regul_now_ns();
        enum pace next = tick(&monitor, now_ns, &waited_for);
        pace = next;
        sleep_until(regul_now_ns() + tick_length_ns(&monitor, next, waited_for, now_ns), seen);
    }
    daemon_log_set((struct live_levels){0}, regul_now_ns());
    if (process_stood_down)
        withdraw();
}

static void wake(void)
{
    wakeups++;
    regul_shared_futex_wake(&wakeups);
    if (rank_table.own) {
        rank_table.own->monitor_word++;
        regul_shared_futex_wake(&rank_table.own->monitor_word);
    }
}

static bool start(void)
{
    pthread_mutex_lock(&lock);
    if (!running && !process_stood_down) {
        stopping = false;
        running = !thread.stack && thread_start(&thread, "regul-monitor", monitor_main, NULL);
        if (!running) {
            process_stand_down("it could not start a thread of its own");
            withdraw();
        }
    }
    bool started = running;
    pthread_mutex_unlock(&lock);
    return started;
}

/* If this races with the monitor slowing down, the call is only watched a tick later. */
bool monitor_request(struct watch *watch, int64_t overrun_ns)
{
    bool urgent = overrun_ns > 0 && overrun_ns < 2 * SLOW_TICK_NS;
    if (urgent && !atomic_load_explicit(&watch->urgent, memory_order_relaxed))
        watch->urgent = true;
    if (!running && !start())
        return false;
    enum pace needed = urgent ? FAST : SLOW;
    if (pace < needed) {
        pace = needed;
        wake();
    }
    return true;
}

/* The flag is cleared before the teams are read, since a new master takes its team and then reads the flag.
 */
void monitor_stop_if_unused(void)
{
    pthread_mutex_lock(&lock);
    bool was_running = atomic_exchange(&running, false);
    if (any_team() && !process_stood_down) {
        running = was_running;
    } else if (was_running) {
        stopping = true;
        wake();
        thread_join(&thread);
    }
    if (process_stood_down && !thread.stack)
        withdraw();
    pthread_mutex_unlock(&lock);
}

bool monitor_is_running(void)
{
    return running;
}

void monitor_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    running = false;
    thread.stack = NULL;
}
