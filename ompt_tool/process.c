#include "ompt_tool/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "libregul/config.h"
#include "libregul/dl_error.h"
#include "libregul/load.h"
#include "libregul/message.h"
#include "libregul/observer.h"
#include "libregul/sensor.h"
#include "libregul/util.h"
#include "ompt_tool/bars.h"
#include "ompt_tool/claims.h"
#include "ompt_tool/cpu.h"
#include "ompt_tool/loader.h"
#include "ompt_tool/monitor.h"
#include "ompt_tool/team.h"

#define USUAL_FORK_NS 1000

struct process process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *cpu_objection;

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
    if (!process.ledger || process.ledger->note[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(process.ledger->note, sizeof process.ledger->note, format, arguments);
    va_end(arguments);
}

static void after_fork_in_child(void)
{
    pthread_mutex_init(&process.lock, NULL);
    loader_after_fork();
    team_after_fork();
    monitor_after_fork();
    claims_after_fork();
    region_after_fork();
    process.crowded = false;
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
    cpu_objection = cpu_prepare();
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
        !(process.ledger = regul_ledger_open()) || !(configured = configured || configure()))
        return false;
    if (regul_machine_read(&process.machine) < 0) {
        process_note("the machine has more than %d CPUs", CPU_SETSIZE);
        return false;
    }
    regul_load_open("");
    process.ledger->usable_cores = process.machine.usable;
    process.disabled = regul_config_disabled();
    claims_poll(regul_now_ns());
    monitor_first_glance();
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

static void study(struct runtime *runtime)
{
    runtime_study(runtime);
    if (!runtime->bound || runtime->kind != REGUL_LIBGOMP)
        return;
    struct caller_state caller = caller_save();
    struct regul_machine machine = process.machine;
    runtime_add_places(runtime, &machine.allowed);
    regul_machine_count(&machine);
    process.machine = machine;
    process.ledger->usable_cores = machine.usable;
    caller_restore(caller);
}

void process_survey(struct runtime *runtime)
{
    int saved_errno = errno;
    unsigned generation = loader_generation;
    struct bars bars;
    bars_survey(&bars);
    pthread_mutex_lock(&process.lock);
    if (!runtime->studied)
        study(runtime);
    const char *objection = cpu_objection        ? cpu_objection
                            : process.other_tool ? "another OMPT tool runs"
                                                 : bars.carry;
    if ((int)(generation - process.surveyed_generation) >= 0) {
        process.carry_barred = *objection;
        process.turns_barred = bars.turns[0];
        process.surveyed_generation = generation;
    }
    if (runtime->bound)
        process_note("threads are bound to places, which stays in force, so nothing is folded");
    else if (bars.turns[0])
        process_note("nothing is folded, since the program places its own threads: %s", bars.turns);
    else if (runtime->spins)
        process_note("the wait policy is active, which stays in force, so no core is lent");
    else if (*objection && process.settings.fold != REGUL_FOLD_TURNS && !process.settings.shrink)
        process_note("regions fold by turns, since carry is barred: %s", objection);
    pthread_mutex_unlock(&process.lock);
    errno = saved_errno;
}
