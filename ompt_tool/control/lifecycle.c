#include "ompt_tool/control/lifecycle.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/dl_error.h"
#include "libregul/base/guard.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/counters/sensor.h"
#include "libregul/mem/observer.h"
#include "libregul/store/decision_cache.h"
#include "libregul/store/model_file.h"
#include "libregul/sys/load.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/gang.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/resources.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

/* PAPI calls malloc on each thread, which then reserves this much. */
#define ARENA_BYTES (INT64_C(64) << 20)
#define NEAR_TASK_LIMIT "the program was near its limit on threads (ulimit -u or pids.max)"

static _Atomic enum process_state {
    PROCESS_FRESH,
    PROCESS_STARTING,
    PROCESS_ON,
    PROCESS_OFF
} state;

static pid_t own_pid;
static volatile bool *wiped_on_fork; /* true, until the kernel copies the process's memory for a child */

static void note_pid(void)
{
    SYSTEM_CALLS_OR_RETURN();
    own_pid = getpid();
}

void lifecycle_prepare(void)
{
    if (own_pid)
        return;
    note_pid();
    pthread_atfork(NULL, NULL, note_pid);
    team_reserve_key();
}

static void after_fork_in_child(void)
{
    pthread_mutex_init(&process_lock, NULL);
    system_calls_after_fork();
    resources_after_fork();
    loader_after_fork();
    team_after_fork();
    signals_after_fork();
    GUARD(host_fork, monitor_after_fork());
    claims_after_fork();
    region_after_fork();
    gang_after_fork();
    ranks_after_fork();
    regul_decision_cache_after_fork();
    system_state.contended = system_state.confined = false;
    compatibility_generation = 0;
    if (state != PROCESS_OFF)
        state = PROCESS_FRESH;
}

/* Returns NULL, or why the model cannot be used. */
static const char *start_counting(const struct regul_model *model)
{
    if (!model)
        return "this machine has no usable calibration";
    if (!model->event[0])
        return "the calibration found no counter";
    if (!resources_allow_memory(process_machine.cpus * ARENA_BYTES))
        return "counters would take too much of the program's memory limit";
    if (!system_calls_are_safe(filter_probe_counting))
        return "a seccomp filter forbids counters";
    return regul_sensor_use(model);
}

static void choose_estimator(void)
{
    struct regul_settings *settings = &process.settings;
    const struct regul_model *model = regul_model_get(settings->quiet);
    if (settings->estimator == REGUL_ESTIMATOR_PROBE)
        return;
    const char *problem = start_counting(model);
    if (!problem) {
        process.model = model;
    } else if (settings->estimator == REGUL_ESTIMATOR_MODEL) {
        settings->estimator = REGUL_ESTIMATOR_PROBE;
        if (!settings->quiet)
            regul_message("cannot use the model: %s. Regions are timed instead; see 'regul doctor'.",
                          problem);
    }
}

/* A forked child inherits all this, and does not repeat it. */
static bool configure(void)
{
    char error[512];
    if (regul_config_load(&process.settings, error, sizeof error) < 0) {
        regul_message("%s. The program runs unregulated.", error);
        process_note("%.200s", error);
        return false;
    }
    const char *exemption = regul_config_exempt_process();
    if (GUARD(switch_exempt_program, exemption)) {
        process_note("%s", exemption);
        return false;
    }
    const char *seed = getenv("REGUL_SHUFFLE");
    if (seed && *seed)
        process.shuffle_seed = (uint64_t)elf_hash(seed) * UINT64_C(0x9e3779b97f4a7c15) | 1;
    thread_prepare();
    cpu_find_tiles();
    const char *obstacle = cpu_prepare();
    if (!obstacle && process.settings.fold == REGUL_FOLD_AUTO && !process.shuffle_seed &&
        !GUARD(carry_needs_traps, carrier_probe()))
        obstacle = "regul cannot trap system calls here; see --fold carry";
    if (obstacle)
        compatibility_rule_out_carry(obstacle);
    choose_estimator();
    return true;
}

static bool prepare_for_fork(void)
{
    return GUARD(host_fork_lock, elf_install_fork_handlers()) &&
           pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
}

static bool fits_limits(void)
{
    if (!resources_allow_memory((int64_t)thread_stack_bytes))
        process_stand_down("the program was near its limit on memory (ulimit -v, -d or -l)");
    else if (!resources_allow_tasks(1))
        process_stand_down(NEAR_TASK_LIMIT);
    else if (!regul_descriptor_may_keep())
        process_note(
            "the limit on open files (ulimit -n) is low, so regul keeps none open. It did not look for "
            "other programs, lend cores or remember decisions");
    return !process_stood_down;
}

static void mark_memory(void)
{
    if (!wiped_on_fork) {
        void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return;
        madvise(page, 1, MADV_WIPEONFORK);
        wiped_on_fork = page;
    }
    *wiped_on_fork = true;
}

static bool start(void)
{
    static bool configured;
    SYSTEM_CALLS_OR_RETURN(false);
    REGUL_PRESERVE_DL_ERROR;
    if (GUARD(host_setuid, getauxval(AT_SECURE)) || (!configured && !prepare_for_fork()))
        return false;
    process.stats = regul_stats_open();
    if (regul_machine_read(&process_machine) < 0) {
        process_note("the kernel does not name the program's CPUs, or has more than %d", CPU_SETSIZE);
        return false;
    }
    if (!(configured = configured || configure()) || !GUARD(limit_at_start, fits_limits()))
        return false;
    mark_memory();
    regul_topology_read_nodes();
    regul_load_open("");
    process.stats->usable_cores = process_machine.usable;
    process.stats->quota = (float)process_machine.quota;
    system_state.disabled = regul_config_disabled();
    claims_poll(regul_now_ns());
    monitor_sample_first();
    process.times_every_call = &regul_observer_1;
    return true;
}

/* Regions that other threads start during the set-up run unregulated. Waiting could deadlock with the loader.
 */
bool lifecycle_is_regulating(void)
{
    enum process_state found = atomic_load_explicit(&state, memory_order_acquire);
    if (found != PROCESS_FRESH || !atomic_compare_exchange_strong(&state, &found, PROCESS_STARTING))
        return found == PROCESS_ON;
    bool on = start();
    state = on ? PROCESS_ON : PROCESS_OFF;
    return on;
}

static void release_team(struct team *team)
{
    SYSTEM_CALLS_OR_RETURN();
    team_release_carriers(team);
    turns_stop(&team->pins);
    gang_leave(regulator_of(team));
    claims_set_idle(&regulator_of(team)->claim, true);
    team->in_use = false;
    GUARD(host_last_thread, monitor_stop_if_unused()); /* or it would keep the process alive */
}

/* A new master takes over the team of one that has ended, with what was learnt about its regions. */
static struct team *reuse_or_allocate(struct runtime *runtime)
{
    for (struct team *team = all_teams; team; team = team->next)
        if (GUARD(host_team_reuse, team->runtime == runtime) && !atomic_exchange(&team->in_use, true))
            return team;
    struct regulator *regulator = aligned_alloc(_Alignof(struct regulator), sizeof *regulator);
    if (!regulator)
        return NULL;
    memset(regulator, 0, sizeof *regulator);
    regulator->claim.idle = true; /* before the monitor can see the team */
    team_init(&regulator->team, runtime, claims_preferred_cpus);
    claims_add(&regulator->claim, &regulator->team);
    return &regulator->team;
}

struct team *lifecycle_add_master(struct runtime *runtime)
{
    SYSTEM_CALLS_OR_RETURN(NULL);
    team_check_policy(0);
    if (process_stood_down) {
        monitor_stop_if_unused();
        return NULL;
    }
    struct team *team = team_watch_thread_exit(release_team) ? reuse_or_allocate(runtime) : NULL;
    if (team) {
        team_attach(team);
        pthread_getcpuclockid(pthread_self(), &regulator_of(team)->watch.master_clock);
        regulator_of(team)->current.repeatable = false;
    }
    return team;
}

/* A child of vfork or clone has its parent's state, or a copy of it, but none of its threads. */
static bool owns_state(void)
{
    SYSTEM_CALLS_OR_RETURN(false);
    return own_pid == getpid();
}

/* Before the first region there is no file yet to hold the note for the summary. */
static void stand_down(const char *reason)
{
    SYSTEM_CALLS_OR_RETURN();
    enum process_state found = PROCESS_FRESH;
    if (atomic_compare_exchange_strong(&state, &found, PROCESS_OFF) && !getauxval(AT_SECURE))
        process.stats = regul_stats_open();
    process_stand_down(reason);
    monitor_stop_if_unused();
}

/* A child that shares the program's memory also shares regul's flags, so the whole program stands down. */
void lifecycle_before_filter(void)
{
    if (!owns_state()) {
        affinity_restore_in_child(own_entry);
        if (GUARD(sandbox_in_child, wiped_on_fork && !*wiped_on_fork))
            process_stood_down = system_calls_forbidden = true;
    }
    stand_down(INSTALLED_A_FILTER);
    system_calls_forbid();
    regul_sensor_abandon();
}

bool lifecycle_give_back_threads(const char *reason)
{
    bool holds_threads = monitor_is_running() && owns_state();
    if (holds_threads)
        stand_down(reason);
    return holds_threads;
}

void lifecycle_before_new_process(void)
{
    if (monitor_is_running() && !GUARD(limit_new_process, resources_allow_tasks(0)))
        lifecycle_give_back_threads(NEAR_TASK_LIMIT);
}

void lifecycle_check_policies(void)
{
    if (!monitor_is_running() || !owns_state())
        return;
    team_check_all_policies();
    if (process_stood_down)
        monitor_stop_if_unused();
}
