#include "ompt_tool/control/lifecycle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/guard.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/counters/sensor.h"
#include "libregul/mem/observer.h"
#include "libregul/store/model_file.h"
#include "libregul/sys/load.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/process.h"

#define USUAL_FORK_NS 1000

static _Atomic enum process_state {
    PROCESS_FRESH,
    PROCESS_STARTING,
    PROCESS_ON,
    PROCESS_OFF
} state;

static void after_fork_in_child(void)
{
    pthread_mutex_init(&process_lock, NULL);
    loader_after_fork();
    team_after_fork();
    signals_after_fork();
    GUARD(host_fork, monitor_after_fork());
    claims_after_fork();
    region_after_fork();
    system_state.contended = false;
    compatibility_generation = 0;
    if (state != PROCESS_OFF)
        state = PROCESS_FRESH;
}

static void choose_estimator(void)
{
    struct regul_settings *settings = &process.settings;
    const struct regul_model *model = regul_model_get(settings->quiet);
    bool costed = model && model->cost_ns[REGUL_WAY_PARALLEL] > 0;
    process.fork_ns = costed ? model->cost_ns[REGUL_WAY_PARALLEL] : USUAL_FORK_NS;
    if (settings->estimator == REGUL_ESTIMATOR_PROBE)
        return;
    const char *problem = !model             ? "this machine has no usable calibration"
                          : !model->event[0] ? "the calibration found no counter"
                                             : regul_sensor_use(model);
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
    cpu_find_tiles();
    const char *obstacle = cpu_prepare();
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

static bool start(void)
{
    static bool configured;
    REGUL_PRESERVE_DL_ERROR;
    if (GUARD(host_setuid, getauxval(AT_SECURE)) || (!configured && !prepare_for_fork()) ||
        !(process.stats = regul_stats_open()) || !(configured = configured || configure()))
        return false;
    if (regul_machine_read(&process_machine) < 0) {
        process_note("the machine has more than %d CPUs", CPU_SETSIZE);
        return false;
    }
    regul_load_open("");
    process.stats->usable_cores = process_machine.usable;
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
    struct caller_state caller = caller_save();
    bool on = start();
    caller_restore(caller);
    state = on ? PROCESS_ON : PROCESS_OFF;
    return on;
}

static void release_team(struct team *team)
{
    turns_stop(&team->pins);
    carry_stop_helpers(team);
    claims_set_idle(&regulator_of(team)->claim, true);
    team->in_use = false;
    monitor_wake();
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
    int saved_errno = errno;
    struct team *team = team_watch_thread_exit(release_team) ? reuse_or_allocate(runtime) : NULL;
    if (team) {
        team_attach(team);
        pthread_getcpuclockid(pthread_self(), &regulator_of(team)->watch.master_clock);
        regulator_of(team)->current.repeatable = false;
    }
    errno = saved_errno;
    return team;
}
