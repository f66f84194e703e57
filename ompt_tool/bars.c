#include "ompt_tool/bars.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/util.h"
#include "ompt_tool/loader.h"

/* Entry points that need no team, so that a carried share can call the real ones. */
static const char *const harmless[] = {
    "GOMP_atomic_*",
    "GOMP_critical_*",
    "__kmpc_atomic_*",
    "__kmpc_critical*",
    "__kmpc_end_critical",
    "__kmpc_flush",
    "__kmpc_global_thread_num",
    "__kmpc_begin",
    "__kmpc_end",
    "omp_init_lock*",
    "omp_destroy_lock*",
    "omp_set_lock*",
    "omp_unset_lock*",
    "omp_test_lock*",
    "omp_get_wtick*",
    "omp_get_cancellation*",
    "omp_get_max_task_priority*",
    "omp_get_num_places*",
    "omp_get_supported_active_levels*",
    "omp_is_initial_device*",
};

/* A carried share has its worker's thread pointer, but not what the kernel keeps for that thread, nor its
 * stack. Code that finds its own way to the runtime would not be served either. */
static const char *const unfit_in_openmp_code[] = {
    "gettid",
    "syscall", /* unless its slot leads to regul's */
    "sched_getcpu",
    "getcpu",
    "sigaltstack",
    "pthread_sigmask",
    "sigprocmask",
    "pthread_kill",
    "tgkill",
    "pthread_getattr_np",
    "pthread_getcpuclockid",
    "pthread_set[ns]*",
    "sched_set*",
    "[gs]etpriority",
    "pkey_*",
    "sigwait*",
    "sigtimedwait",
    "pthread_sigqueue",
    "nice",
    "unshare",
    "setns",
    "set*[ug]id",
    "set_mempolicy",
    "pthread_mutexattr_set[pr]*",
    "[gs]etcontext",
    "makecontext",
    "swapcontext",
    "*_fcontext",
    "dlopen",
    "dlmopen",
    "dlsym",
    "dlvsym",
    "PAPI_*",
    "cuda*",
    "cu[A-Z]*",
    "hip[A-Z]*",
};
static const char *const fit_after_all[] = {"pthread_setspecific"};

/* Code that places its own threads would take regul's pinning for the user's. */
static const char *const placing[] = {
    "sched_setaffinity", "pthread_setaffinity_np", "hwloc_set_*cpubind",
    "numa_run_on_node*", "kmp_set_affinity*",
};

/* Sanitizers follow stacks, collectors stop threads with sigsuspend, and restartable sequences need the
 * kernel and the thread pointer to agree. Carry would run a task at once, and hang one that waits for its
 * creator. */
static const char *const unfit_anywhere[] = {
    "__asan_init", "__tsan_init",   "__msan_init", "__hwasan_init",
    "sigsuspend",  "__rseq_offset", "__rseq_abi",  "GOMP_task",
};

/* These change how libomp divides a loop or orders a reduction. */
static const char *const unfit_variables[] = {
    "KMP_SCHEDULE",           "KMP_DETERMINISTIC_REDUCTION",   "KMP_FORCE_REDUCTION",
    "KMP_REDUCTION_BARRIER",  "KMP_REDUCTION_BARRIER_PATTERN", "KMP_CONSISTENCY_CHECK",
    "KMP_INHERIT_FP_CONTROL",
};

static const char *const runtime_prefixes[] = {"GOMP_", "GOACC_", "omp_",  "ompc_",
                                               "kmp_",  "kmpc_",  "__kmp", "__tgt_"};

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((patterns[i][0] == name[0] || patterns[i][0] == '*') && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

#define MATCHES(name, patterns) matches(name, patterns, REGUL_COUNT(patterns))

bool bars_names_entry_point(const char *name)
{
    for (size_t i = 0; i < REGUL_COUNT(runtime_prefixes); i++)
        if (runtime_prefixes[i][0] == name[0] &&
            strncmp(name, runtime_prefixes[i], strlen(runtime_prefixes[i])) == 0)
            return true;
    return false;
}

static bool defines(const struct elf_object *object, const char *name)
{
    return elf_lookup(object, name, elf_hash(name));
}

static void bar(char reason[static 160], const struct elf_object *object, const char *verb, const char *what)
{
    if (!reason[0])
        snprintf(reason, 160, "%.60s %s %.60s", object->name[0] ? basename(object->name) : "the program",
                 verb, what);
}

static bool next_import(const struct elf_object *object, struct elf_cursor *cursor)
{
    while (elf_next_reference(object, cursor))
        if (cursor->reference.symbol->st_shndx == SHN_UNDEF)
            return true;
    return false;
}

/* Returns whether the object uses OpenMP. */
static bool check_entry_points(struct bars *bars, const struct elf_object *object)
{
    bool uses_openmp = false;
    for (struct elf_cursor cursor = {0}; next_import(object, &cursor);) {
        const struct elf_reference *import = &cursor.reference;
        if (MATCHES(import->name, unfit_anywhere) && ELF64_ST_BIND(import->symbol->st_info) != STB_WEAK &&
            !defines(object, "gnu_get_libc_version"))
            bar(bars->carry, object, "uses", import->name);
        if (!bars_names_entry_point(import->name))
            continue;
        uses_openmp = true;
        void *target = *import->slot;
        if (entry_find(import->name) < 0) {
            if (!MATCHES(import->name, harmless))
                bar(bars->carry, object, "uses", import->name);
        } else if (target && !loader_is_own(target) && !elf_contains(object, target)) {
            bar(bars->carry, object, "bypasses regul for", import->name);
        }
    }
    return uses_openmp;
}

static int check_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct bars *bars = context;
    struct elf_object object;
    elf_open(&object, info);
    if (loader_is_own(info->dlpi_phdr) || defines(&object, "GOMP_parallel"))
        return 0;
    if (object.executable_stack)
        bar(bars->carry, &object, "needs", "an executable stack");
    if (defines(&object, "ompt_start_tool"))
        bar(bars->carry, &object, "is", "another OMPT tool");
    for (size_t i = 0; i < REGUL_COUNT(unfit_anywhere); i++)
        if (unfit_anywhere[i][0] == '_' && defines(&object, unfit_anywhere[i]) &&
            !defines(&object, "_r_debug"))
            bar(bars->carry, &object, "has", unfit_anywhere[i]);
    if (!check_entry_points(bars, &object))
        return 0;
    for (struct elf_cursor cursor = {0}; next_import(&object, &cursor);) {
        const char *name = cursor.reference.name;
        if (loader_is_own(*cursor.reference.slot))
            continue;
        if (MATCHES(name, placing))
            bar(bars->turns, &object, "uses", name);
        if (MATCHES(name, placing) || (MATCHES(name, unfit_in_openmp_code) && !MATCHES(name, fit_after_all)))
            bar(bars->carry, &object, "uses", name);
    }
    return 0;
}

static void check_variables(struct bars *bars)
{
    const char *threads = getenv("OMP_NUM_THREADS");
    if (threads && strchr(threads, ','))
        snprintf(bars->carry, sizeof bars->carry, "OMP_NUM_THREADS asks for nested teams");
    for (size_t i = 0; i < REGUL_COUNT(unfit_variables); i++)
        if (getenv(unfit_variables[i]))
            snprintf(bars->carry, sizeof bars->carry, "%s is set", unfit_variables[i]);
}

static const char *_Atomic forbidden;

void bars_forbid_carry(const char *reason)
{
    if (!forbidden && !atomic_exchange(&forbidden, reason))
        loader_generation++; /* which brings on a new survey */
}

void bars_survey(struct bars *bars)
{
    *bars = (struct bars){0};
    if (forbidden)
        snprintf(bars->carry, sizeof bars->carry, "%s", forbidden);
    check_variables(bars);
    if (loader_runtime_count() > 1)
        snprintf(bars->carry, sizeof bars->carry, "more than one OpenMP runtime is loaded");
    elf_each_object(check_object, bars);
}
