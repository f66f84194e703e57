#include "ompt_tool/loader/runtime.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"

#define GOMP_SPIN_COUNT 300000
#define GOMP_THROTTLED_SPIN_COUNT 100
#define BRIEF_SPIN_COUNT 50000  /* one or two milliseconds on recent processors */
#define MAX_HARMLESS_SPIN 10000 /* rounds of libgomp's loop, which is about a tenth of a time slice */
#define KMP_USUAL_BLOCKTIME_MS 200

#define ENTRY_NAME(name) #name,
const char *const entry_names[ENTRY_COUNT] = {WRAPPED_ENTRIES(ENTRY_NAME) HOOKED_ENTRIES(ENTRY_NAME)
                                                  CALLED_ENTRIES(ENTRY_NAME)};

int entry_find(const char *name)
{
    if (strncmp(name, "GOMP_", 5) != 0 && strncmp(name, "omp_", 4) != 0 && strncmp(name, "__kmpc_", 7) != 0)
        return -1;
    for (int entry = 0; entry < WRAPPED_COUNT; entry++)
        if (strcmp(name, entry_names[entry]) == 0)
            return entry;
    return -1;
}

struct runtime *runtime_recognise(const struct elf_object *object)
{
    static uint32_t hashes[ENTRY_COUNT];
    if (!hashes[0])
        for (int entry = 0; entry < ENTRY_COUNT; entry++)
            hashes[entry] = elf_hash(entry_names[entry]);

    int first = 0;
    while (first < WRAPPED_COUNT && !elf_lookup(object, entry_names[first], hashes[first]))
        first++;
    struct runtime *runtime = first < WRAPPED_COUNT ? calloc(1, sizeof *runtime) : NULL;
    if (!runtime)
        return NULL;
    for (int entry = first; entry < ENTRY_COUNT; entry++)
        runtime->entries[entry] = elf_lookup(object, entry_names[entry], hashes[entry]);
    runtime->object = *object;
    runtime->kind = runtime->entries[ENTRY_kmp_set_blocktime] ? REGUL_LIBOMP : REGUL_LIBGOMP;

    static const enum entry needed[] = {
        ENTRY_GOMP_parallel,       ENTRY_omp_get_thread_num,   ENTRY_omp_get_num_threads,
        ENTRY_omp_get_max_threads, ENTRY_omp_get_level,        ENTRY_omp_get_active_level,
        ENTRY_omp_get_dynamic,     ENTRY_omp_get_thread_limit, ENTRY_omp_get_max_active_levels,
        ENTRY_omp_get_proc_bind,   ENTRY_omp_get_schedule,     ENTRY_omp_get_nested,
    };
    runtime->complete = true;
    for (size_t i = 0; i < REGUL_COUNT(needed); i++)
        runtime->complete &= runtime->entries[needed[i]] != NULL;
    return runtime;
}

bool runtime_is_separate_library(const struct runtime *runtime)
{
    const char *name = basename(runtime->object.name);
    return strstr(name, "gomp") || strstr(name, "libomp") || strstr(name, "iomp");
}

/* The variable's value without leading blanks, or "". libgomp 13 and later also read each with a suffix. */
static const char *setting(const char *name)
{
    char for_all_devices[32];
    snprintf(for_all_devices, sizeof for_all_devices, "%s_ALL", name);
    const char *value = getenv(name) ? getenv(name) : getenv(for_all_devices);
    return value ? value + strspn(value, " \t") : "";
}

static bool setting_begins(const char *name, const char *word)
{
    return strncasecmp(setting(name), word, strlen(word)) == 0;
}

/* GOMP_SPINCOUNT as libgomp reads it, or -1 if it is not set or libgomp rejects it. */
static double asked_spin_count(void)
{
    if (setting_begins("GOMP_SPINCOUNT", "infinit"))
        return INFINITY;
    const char *value = setting("GOMP_SPINCOUNT");
    char *rest;
    double count = (double)strtoull(value, &rest, 10);
    if (rest == value)
        return -1;
    rest += strspn(rest, " \t");
    return !*rest ? count : strchr("kK", *rest) ? count * 1e3 : strchr("mMgGtT", *rest) ? count * 1e6 : -1;
}

/* libgomp has no call that sets how long a thread spins, and reads its two counts anew at each wait. They lie
 * next to each other in its data. The first is changed only if no other word there holds its default value.
 */
static bool find_spin_counts(struct runtime *runtime)
{
    const struct elf_object *object = &runtime->object;
    uint64_t *count = NULL, *throttled = NULL;
    int found = 0;
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        uintptr_t start = object->base + header->p_vaddr;
        uint64_t *first = (uint64_t *)roundup(start + header->p_filesz, sizeof *first);
        uint64_t *end = (uint64_t *)((start + header->p_memsz) & -sizeof *end);
        for (uint64_t *word = first; word < end; word++) {
            if (*word != GOMP_SPIN_COUNT)
                continue;
            found++;
            count = word;
            throttled = word > first && word[-1] == GOMP_THROTTLED_SPIN_COUNT    ? word - 1
                        : word + 1 < end && word[1] == GOMP_THROTTLED_SPIN_COUNT ? word + 1
                                                                                 : NULL;
        }
    }
    /* A runtime linked into a larger object shares its data with variables that may hold anything. */
    if (found != 1 || !runtime_is_separate_library(runtime))
        return false;
    runtime->spin_count = count;
    runtime->throttled_spin_count = throttled;
    return true;
}

static enum spinning read_libgomp_waits(struct runtime *runtime)
{
    double asked = asked_spin_count();
    if (asked >= 0)
        return asked > MAX_HARMLESS_SPIN ? SPINS_AS_ASKED : SPINS_NOT;
    if (find_spin_counts(runtime))
        return SPINS_NOT;
    if (setting_begins("OMP_WAIT_POLICY", "active"))
        return SPINS_AS_ASKED;
    /* From GCC 14 on, libgomp hardly spins on a processor with two kinds of core. */
    return setting_begins("OMP_WAIT_POLICY", "passive") ||
                   (cpu_is_hybrid() && runtime_is_separate_library(runtime))
               ? SPINS_NOT
               : GUARD(turns_unknown_spinning, SPINS_UNCONTROLLED);
}

static enum spinning read_libomp_waits(const struct runtime *runtime)
{
    bool in_microseconds = strcasestr(setting("KMP_BLOCKTIME"), "us");
    int blocktime_ms = RUNTIME_ASK(runtime, kmp_get_blocktime) / (in_microseconds ? 1000 : 1);
    return blocktime_ms > KMP_USUAL_BLOCKTIME_MS || setting_begins("KMP_LIBRARY", "tu") ||
                   setting_begins("OMP_WAIT_POLICY", "active")
               ? SPINS_AS_ASKED
               : SPINS_NOT;
}

void runtime_read_settings(struct runtime *runtime)
{
    runtime->binding = RUNTIME_ASK(runtime, omp_get_proc_bind);
    runtime->has_level_lists =
        strchr(setting("OMP_NUM_THREADS"), ',') || strchr(setting("OMP_PROC_BIND"), ',');
    runtime->spins = runtime->kind == REGUL_LIBOMP ? read_libomp_waits(runtime) : read_libgomp_waits(runtime);
    runtime->passive =
        !runtime->spins && (runtime->kind == REGUL_LIBOMP
                                ? RUNTIME_ASK(runtime, kmp_get_blocktime) == 0
                                : asked_spin_count() >= 0 || setting_begins("OMP_WAIT_POLICY", "passive"));
    runtime->settings_read = true;
}

void runtime_add_places(const struct runtime *runtime, cpu_set_t *cpus)
{
    int (*size_of)(int) = runtime->entries[ENTRY_omp_get_place_num_procs];
    void (*list)(int, int *) = runtime->entries[ENTRY_omp_get_place_proc_ids];
    int members[CPU_SETSIZE];
    for (int place = size_of && list ? RUNTIME_ASK(runtime, omp_get_num_places) : 0; place-- > 0;) {
        int size = size_of(place);
        if (size > CPU_SETSIZE)
            continue;
        list(place, members);
        for (int i = 0; i < size; i++)
            CPU_SET(members[i], cpus);
    }
}

static void set_count(uint64_t *count, uint64_t value)
{
    if (count && __atomic_load_n(count, __ATOMIC_RELAXED) != value) /* every waiter reads this cache line */
        __atomic_store_n(count, value, __ATOMIC_RELAXED);
}

int runtime_usual_waits(const struct runtime *runtime)
{
    return runtime->kind == REGUL_LIBOMP ? RUNTIME_ASK(runtime, kmp_get_blocktime) : 0;
}

void runtime_set_waits(const struct runtime *runtime, enum waits waits, int usual)
{
    if (runtime->spin_count) {
        set_count(runtime->spin_count, waits == WAITS_ASLEEP    ? 0
                                       : waits == WAITS_LENDING ? BRIEF_SPIN_COUNT
                                                                : GOMP_SPIN_COUNT);
        set_count(runtime->throttled_spin_count, waits == WAITS_ASLEEP ? 0 : GOMP_THROTTLED_SPIN_COUNT);
    } else if (runtime->kind == REGUL_LIBOMP && !runtime->spins) {
        int milliseconds = waits == WAITS_USUAL ? usual : waits == WAITS_LENDING ? MIN(usual, 2) : 0;
        ((void (*)(int))runtime->entries[ENTRY_kmp_set_blocktime])(milliseconds);
    }
}
