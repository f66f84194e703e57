#include "ompt_tool/control/compatibility.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "ompt_tool/control/call.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/interpose/libc.h"
#include "ompt_tool/loader/loader.h"

/* Going home costs about as much as carry saves over this many calls. After a stall it costs the wait too. */
#define CALLS_PER_MOVE 50
#define CALLS_PER_STALL 1000
#define MOST_STRIKES 12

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
    ANY_VALUE("KMP_SCHEDULE"),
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

static const char *_Atomic lasting_obstacle, *_Atomic loaded_obstacle, *_Atomic libomp_obstacle;

void compatibility_rule_out_carry(const char *reason)
{
    if (!lasting_obstacle && !atomic_exchange(&lasting_obstacle, reason))
        loader_generation++; /* so that no call repeats the plan of the last */
}

static bool imports(const struct elf_object *object, const char *name)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        if (reference->symbol->st_shndx == SHN_UNDEF &&
            ELF64_ST_BIND(reference->symbol->st_info) != STB_WEAK && strcmp(reference->name, name) == 0)
            return true;
    }
    return false;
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
    bool libc = libc_is_part(&object);
    findings->past_libc |= libc;
    if (libc || loader_is_own(info->dlpi_phdr) || elf_defines(&object, "GOMP_parallel") ||
        elf_defines(&object, "_r_debug"))
        return 0;
    for (size_t i = 0; i < REGUL_COUNT(signal_and_syscall_functions) && !findings->past_libc; i++)
        if (elf_defines(&object, signal_and_syscall_functions[i]))
            findings->any = "a library in the process replaces libc's functions for signals or system calls";
    if (elf_defines(&object, "ompt_start_tool"))
        findings->libomp = "another OMPT tool is loaded";
    for (size_t i = 0; i < REGUL_COUNT(symbols); i++)
        if (elf_defines(&object, symbols[i].name))
            findings->any = symbols[i].reason;
    if (imports(&object, "__rseq_offset"))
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

void compatibility_survey(void)
{
    struct findings findings = {libc_is_redirected() ? NULL : "regul cannot redirect the functions of libc",
                                process.other_tool ? "another OMPT tool runs" : NULL, false};
    compatibility_read_variables();
    elf_each_object(check_object, &findings);
    loaded_obstacle = findings.any;
    if (findings.libomp)
        libomp_obstacle = findings.libomp;
}

static const char *find_carry_obstacle(const struct team *team, const struct region *region)
{
    const struct runtime *runtime = team->runtime;
    if (process.settings.fold == REGUL_FOLD_TURNS)
        return "--fold turns is set";
    if (region->turns_only)
        return "it is folded between the barriers of a long call";
    if (lasting_obstacle || loaded_obstacle)
        return lasting_obstacle ? lasting_obstacle : loaded_obstacle;
    if (runtime->kind == REGUL_LIBOMP && libomp_obstacle)
        return libomp_obstacle;
    if (team->call.form & FORM_OMPT)
        return "regul sees it only as an OMPT tool";
    if (!runtime->hooked)
        return "regul cannot redirect the functions of its runtime";
    if (team->call.form & FORM_TASK_REDUCTIONS)
        return "it has task reductions";
    if (!team->master || team->master->slot)
        return "a worker of another team starts it";
    return NULL;
}

struct compatibility compatibility_check(const struct team *team, const struct region *region)
{
    enum spinning spins = team->runtime->spins;
    return (struct compatibility){find_carry_obstacle(team, region),
                                  spins == SPINS_AS_ASKED       ? REGUL_WHY_BOUND
                                  : spins == SPINS_UNCONTROLLED ? REGUL_WHY_SPINS
                                  : team->pins.refused          ? REGUL_WHY_REFUSED
                                  : process.machine.cpus == 1   ? REGUL_WHY_ONE_CORE
                                                                : REGUL_WHY_UNDECIDED};
}

/* A share has the place of its idle worker, so the last real team must have been placed as this one would be.
 * When a bound team has grown, libgomp may move and replace threads in the next call too. */
const char *compatibility_check_call(const struct team *team, const struct region *region)
{
    const struct runtime *runtime = team->runtime;
    if (self.enclosures)
        return "it lies within a target or teams construct";
    if (RUNTIME_ASK(runtime, omp_get_dynamic))
        return "the runtime chooses the team's size (OMP_DYNAMIC)";
    if (RUNTIME_ASK(runtime, omp_get_max_active_levels) < 1)
        return "the runtime may start no team (OMP_MAX_ACTIVE_LEVELS)";
    if (team->call.binding != team->pool_binding && team->pool_request)
        return "its proc_bind clause differs from that of the region before it";
    if (runtime->binding && (region->request != team->pool_request || team->regrouped))
        return "its bound threads change places with the team's size, which has just changed";
    return NULL;
}

void compatibility_report(struct region *region, const char *reason)
{
    if (region->not_carried == reason || region->turns_only)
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
        region->clean_calls = MIN(region->clean_calls + 1, CALLS_PER_STALL);
        if (region->clean_calls == CALLS_PER_STALL)
            region->strikes = 0;
        return;
    }
    bool too_soon = region->clean_calls < (outcome == CARRIED_INTO_STALL ? CALLS_PER_STALL : CALLS_PER_MOVE);
    region->strikes = too_soon ? MIN(region->strikes + 1, MOST_STRIKES) : 0;
    region->banned_calls = region->strikes ? 1 << 2 * region->strikes : 0;
    region->clean_calls = 0;
    report_cause(region, cause);
}

bool compatibility_defers_carry(struct region *region)
{
    if (region->banned_calls == 0)
        return false;
    region->banned_calls--;
    return true;
}
