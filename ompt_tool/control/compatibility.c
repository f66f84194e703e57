#include "ompt_tool/control/compatibility.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/resources.h"

/* Going home costs about as much as carry saves in this many calls. A stall adds the time until it is
 * noticed. */
#define CALLS_PER_MOVE 50
#define CALLS_PER_STALL 1000
#define MAX_CARRY_FAILURES 12

struct obstacle {
    const char *name, *reason;
};

/* Sanitizers keep their own record of each thread's stack. Restartable sequences need the kernel's thread and
 * the thread pointer to agree, and make no call that regul could see. */
#define SANITIZER "the program is built with a sanitizer"
#define SEQUENCES "a library in the process uses restartable sequences"
static const struct obstacle symbols[] = {
    {"__asan_init", SANITIZER},   {"__tsan_init", SANITIZER},   {"__msan_init", SANITIZER},
    {"__hwasan_init", SANITIZER}, {"__rseq_offset", SEQUENCES}, {"__rseq_abi", SEQUENCES},
};

/* Another library's version of these may hold a pointer to libc's from before regul redirected it. */
static const char *const signal_and_syscall_functions[] = {"sigaction",       "signal",     "sigprocmask",
                                                           "pthread_sigmask", "sigset",     "sighold",
                                                           "sigblock",        "sigsetmask", "syscall"};

#define ANY_VALUE(name)                                                                                      \
    {                                                                                                        \
        name, "*", name " is set"                                                                            \
    }
static const struct {
    const char *name, *pattern, *reason;
} libomp_variables[] = {
    /* These change how libomp divides a loop, orders a reduction or starts a share. */
    {GUARD(carry_libomp_variables, "KMP_SCHEDULE"), "*", "KMP_SCHEDULE is set"},
    ANY_VALUE("KMP_DETERMINISTIC_REDUCTION"),
    ANY_VALUE("KMP_FORCE_REDUCTION"),
    ANY_VALUE("KMP_REDUCTION_BARRIER"),
    ANY_VALUE("KMP_REDUCTION_BARRIER_PATTERN"),
    ANY_VALUE("KMP_CONSISTENCY_CHECK"),
    ANY_VALUE("KMP_INHERIT_FP_CONTROL"),
    /* Idle workers then belong to no team. */
    {"KMP_HOT_TEAMS_MAX_LEVEL", "+([0 ])", "KMP_HOT_TEAMS_MAX_LEVEL is 0"},
    /* A fork then binds the thread that makes it, which need not be the master when shares go home. */
    {"KMP_AFFINITY", "?(*[, ])reset*", "KMP_AFFINITY has the modifier reset"},
};

_Thread_local int target_or_teams_depth;
atomic_uint compatibility_generation;

static const char *_Atomic permanent_obstacle, *_Atomic loaded_obstacle, *_Atomic libomp_obstacle;

void compatibility_rule_out_carry(const char *reason)
{
    if (!permanent_obstacle && !atomic_exchange(&permanent_obstacle, reason))
        loader_generation++; /* so that no call repeats the plan of the last */
}

void compatibility_note_other_tool(void)
{
    libomp_obstacle = "another OMPT tool runs";
}

struct findings {
    const char *any, *libomp;
    bool past_libc; /* in the search order */
};

static int check_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct findings *findings = context;
    struct elf_object object;
    elf_open(&object, info);
    bool libc = elf_is_libc(&object) || elf_is_libpthread(&object);
    findings->past_libc |= libc;
    if (libc || elf_is_regul(info->dlpi_phdr) || elf_defines(&object, "GOMP_parallel") ||
        elf_defines(&object, "_r_debug"))
        return 0;
    for (size_t i = 0; i < REGUL_COUNT(signal_and_syscall_functions) && !findings->past_libc; i++)
        if (elf_defines(&object, signal_and_syscall_functions[i]))
            findings->any = "a library in the process replaces libc's functions for signals or system calls";
    if (elf_defines(&object, "ompt_start_tool"))
        findings->libomp = "another OMPT tool is loaded";
    for (size_t i = 0; i < REGUL_COUNT(symbols); i++)
        if (elf_defines(&object, symbols[i].name))
            findings->any = GUARD(carry_sanitizers, symbols[i].reason);
    if (strstr(object.name, "/vgpreload_memcheck-")) /* it takes a switch to a nearby stack for a new frame */
        findings->any = "the program runs under Valgrind's Memcheck";
    if (elf_imports(&object, "__rseq_offset"))
        findings->any = SEQUENCES;
    return 0;
}

void compatibility_read_variables(void)
{
    for (size_t i = 0; i < REGUL_COUNT(libomp_variables); i++) {
        const char *value = getenv(libomp_variables[i].name);
        if (value && fnmatch(libomp_variables[i].pattern, value, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            libomp_obstacle = libomp_variables[i].reason;
    }
}

static void check_objects(void)
{
    struct findings findings = {0};
    compatibility_read_variables();
    elf_each_object(check_object, &findings);
    loaded_obstacle = findings.any;
    if (findings.libomp)
        libomp_obstacle = findings.libomp;
}

void compatibility_survey(struct runtime *runtime)
{
    struct caller_state caller = caller_save();
    unsigned generation = loader_generation;
    if (!runtime->settings_read) {
        cpu_set_t places;
        CPU_ZERO(&places);
        runtime_add_places(runtime, &places);
        resources_add_cpus(&places);
    }
    check_objects();
    pthread_mutex_lock(&process_lock);
    if (!runtime->settings_read)
        runtime_read_settings(runtime);
    if ((int)(generation - compatibility_generation) >= 0)
        compatibility_generation = generation;
    if (runtime->spins == SPINS_AS_ASKED)
        process_note("the wait policy is active, which stays in force, so no core is lent");
    else if (runtime->spins)
        process_note("regul cannot stop the idle threads of %.100s from spinning, so no core is lent",
                     runtime->object.name[0] ? basename(runtime->object.name) : "the program's own runtime");
    pthread_mutex_unlock(&process_lock);
    caller_restore(caller);
}

/* Why regul cannot serve a construct in place of the runtime, or NULL. */
static const char *find_serving_obstacle(const struct team *team)
{
    const struct runtime *runtime = team->runtime;
    if (loaded_obstacle)
        return loaded_obstacle;
    if (runtime->kind == REGUL_LIBOMP && libomp_obstacle)
        return libomp_obstacle;
    if (team->call.form & FORM_OMPT)
        return "regul sees it only as an OMPT tool";
    if (!runtime->hooked)
        return "regul cannot redirect the functions of its runtime";
    return team->call.form & FORM_TASK_REDUCTIONS ? "it has task reductions" : NULL;
}

bool compatibility_serves_barriers(const struct team *team)
{
    return !find_serving_obstacle(team);
}

static const char *find_carry_obstacle(const struct team *team, const struct region *region)
{
    if (process.settings.fold == REGUL_FOLD_TURNS)
        return "--fold turns is set";
    if (region->is_interval)
        return "it is folded between the barriers of a long call";
    const char *obstacle = permanent_obstacle ? permanent_obstacle : find_serving_obstacle(team);
    if (!obstacle && (!team->pool.master || team->pool.master->slot))
        return "a worker of another team starts it";
    return obstacle;
}

struct compatibility compatibility_check(const struct team *team, const struct region *region)
{
    enum spinning spins = GUARD(turns_active_waits, team->runtime->spins);
    return (struct compatibility){find_carry_obstacle(team, region),
                                  spins == SPINS_AS_ASKED       ? REGUL_WHY_BOUND
                                  : spins == SPINS_UNCONTROLLED ? REGUL_WHY_SPINS
                                  : team->pins.refused          ? REGUL_WHY_REFUSED
                                  : process_machine.cpus == 1   ? REGUL_WHY_ONE_CORE
                                                                : REGUL_WHY_UNDECIDED};
}

/* A carried share has the OpenMP place of its idle worker, so the last real team must have been placed as
 * this one would be. When a bound team has grown, libgomp may move and replace threads in the next call too.
 */
const char *compatibility_check_call(const struct team *team, const struct region *region)
{
    const struct runtime *runtime = team->runtime;
    if (target_or_teams_depth)
        return "it lies within a target or teams construct";
    if (GUARD(carry_dynamic, RUNTIME_ASK(runtime, omp_get_dynamic)))
        return "the runtime chooses the team's size (OMP_DYNAMIC)";
    if (RUNTIME_ASK(runtime, omp_get_max_active_levels) < 1)
        return "the runtime may start no team (OMP_MAX_ACTIVE_LEVELS)";
    if (team->call.binding != team->pool.binding && team->pool.request)
        return "its proc_bind clause differs from that of the region before it";
    if (runtime->binding &&
        (region->request != team->pool.request || GUARD(carry_settled_places, team->pool.changed)))
        return "its bound threads change places with the team's size, which has just changed";
    return NULL;
}

void compatibility_report(struct region *region, const char *reason)
{
    if (region->not_carried == reason || region->is_interval)
        return;
    region->not_carried = reason;
    snprintf(region->stats->not_carried, sizeof region->stats->not_carried, "%s", reason);
}

static void report_cause(struct region *region, const char *cause)
{
    if (!cause) {
        compatibility_report(region, "a call stalled, as when threads wait for each other outside OpenMP");
        return;
    }
    region->not_carried = cause;
    snprintf(region->stats->not_carried, sizeof region->stats->not_carried, "it calls %s", cause);
}

void compatibility_note_carried(struct region *region, enum carried outcome, const char *cause)
{
    if (outcome == CARRIED_THROUGH) {
        region->carry_successes = MIN(region->carry_successes + 1, CALLS_PER_STALL);
        if (region->carry_successes == CALLS_PER_STALL)
            region->carry_failures = 0;
        return;
    }
    bool too_soon =
        region->carry_successes < (outcome == CARRIED_INTO_STALL ? CALLS_PER_STALL : CALLS_PER_MOVE);
    region->carry_failures = too_soon ? MIN(region->carry_failures + 1, MAX_CARRY_FAILURES) : 0;
    region->carry_backoff = region->carry_failures ? 1 << 2 * region->carry_failures : 0;
    region->carry_successes = 0;
    region->stalls = outcome == CARRIED_INTO_STALL;
    report_cause(region, cause);
}

bool compatibility_backs_off(struct region *region)
{
    if (region->carry_backoff == 0)
        return false;
    region->carry_backoff--;
    return true;
}
