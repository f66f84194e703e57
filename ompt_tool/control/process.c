#include "ompt_tool/control/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/counters/sensor.h"
#include "libregul/mem/observer.h"
#include "libregul/sys/load.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/loader/loader.h"

#define USUAL_FORK_NS 1000

struct process process = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct caller_state caller_save(void)
{
    struct caller_state state = {cpu_fp_mode(), errno};
    cpu_change_fp_mode(state.fp_mode, CPU_PLAIN_FP_MODE);
    return state;
}

void caller_restore(struct caller_state state)
{
    cpu_change_fp_mode(cpu_fp_mode(), state.fp_mode);
    errno = state.error;
}

void process_note(const char *format, ...)
{
    if (!process.stats || process.stats->note[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(process.stats->note, sizeof process.stats->note, format, arguments);
    va_end(arguments);
}

static void after_fork_in_child(void)
{
    pthread_mutex_init(&process.lock, NULL);
    loader_after_fork();
    team_after_fork();
    signals_after_fork();
    monitor_after_fork();
    claims_after_fork();
    region_after_fork();
    process.contended = false;
    process.surveyed_generation = 0;
    if (process.state != PROCESS_OFF)
        process.state = PROCESS_FRESH;
}

static void choose_estimator(void)
{
    struct regul_settings *settings = &process.settings;
    const struct regul_model *model = regul_model_get(settings->quiet);
    bool costed = model && model->cost_ns[REGUL_WAY_PARALLEL] > 0;
    process.fork_ns = costed ? model->cost_ns[REGUL_WAY_PARALLEL] : USUAL_FORK_NS;
    if (settings->estimator == REGUL_ESTIMATOR_PROBE)
        return;
    const char *objection = !model             ? "this machine has no usable calibration"
                            : !model->event[0] ? "the calibration found no counter"
                                               : regul_sensor_use(model);
    if (!objection) {
        process.model = model;
    } else if (settings->estimator == REGUL_ESTIMATOR_MODEL) {
        settings->estimator = REGUL_ESTIMATOR_PROBE;
        if (!settings->quiet)
            regul_message("cannot use the model: %s. Regions are timed instead; see 'regul doctor'.",
                          objection);
    }
}

/* A forked child keeps all this. */
static bool configure(void)
{
    char error[512];
    if (regul_config_load(&process.settings, error, sizeof error) < 0) {
        regul_message("%s. The program runs unregulated.", error);
        process_note("%.200s", error);
        return false;
    }
    const char *exemption = regul_config_exempt_process();
    if (exemption) {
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
    return elf_guard_fork() && pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
}

static bool start(void)
{
    static bool configured;
    REGUL_SPARE_DL_ERROR;
    if (getauxval(AT_SECURE) || (!configured && !prepare_for_fork()) ||
        !(process.stats = regul_stats_open()) || !(configured = configured || configure()))
        return false;
    if (regul_machine_read(&process.machine) < 0) {
        process_note("the machine has more than %d CPUs", CPU_SETSIZE);
        return false;
    }
    regul_load_open("");
    process.stats->usable_cores = process.machine.usable;
    process.disabled = regul_config_disabled();
    claims_poll(regul_now_ns());
    monitor_sample_first();
    process.times_every_call = &regul_observer_1;
    return true;
}

/* Regions that other threads start meanwhile run unregulated. Waiting could deadlock with the loader. */
bool process_start(void)
{
    enum process_state fresh = PROCESS_FRESH;
    if (!atomic_compare_exchange_strong(&process.state, &fresh, PROCESS_STARTING))
        return fresh == PROCESS_ON;
    struct caller_state caller = caller_save();
    bool on = start();
    caller_restore(caller);
    process.state = on ? PROCESS_ON : PROCESS_OFF;
    return on;
}

void process_add_cpus(const cpu_set_t *cpus)
{
    pthread_mutex_lock(&process.lock);
    struct regul_machine machine = process.machine;
    CPU_OR(&machine.allowed, &machine.allowed, cpus);
    if (CPU_COUNT(&machine.allowed) > machine.cpus) {
        struct caller_state caller = caller_save();
        regul_machine_count(&machine);
        process.machine = machine;
        process.stats->usable_cores = machine.usable;
        caller_restore(caller);
    }
    pthread_mutex_unlock(&process.lock);
}

void process_survey(struct runtime *runtime)
{
    struct caller_state caller = caller_save();
    unsigned generation = loader_generation;
    if (!runtime->studied) {
        cpu_set_t places;
        CPU_ZERO(&places);
        runtime_add_places(runtime, &places);
        process_add_cpus(&places);
    }
    compatibility_survey();
    pthread_mutex_lock(&process.lock);
    if (!runtime->studied)
        runtime_study(runtime);
    if ((int)(generation - process.surveyed_generation) >= 0)
        process.surveyed_generation = generation;
    if (runtime->spins == SPINS_AS_ASKED)
        process_note("the wait policy is active, which stays in force, so no core is lent");
    else if (runtime->spins)
        process_note("regul cannot stop the idle threads of %.100s from spinning, so no core is lent",
                     runtime->object.name[0] ? basename(runtime->object.name) : "the program's own runtime");
    pthread_mutex_unlock(&process.lock);
    caller_restore(caller);
}
