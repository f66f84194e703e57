#include "ompt_tool/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/util.h"

#define GOMP_SPIN_COUNT 300000
#define GOMP_THROTTLED_SPIN_COUNT 100

#define ENTRY_NAME(name) #name,
const char *const entry_names[ENTRY_COUNT] = {WRAPPED_ENTRIES(ENTRY_NAME) CALLED_ENTRIES(ENTRY_NAME)};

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

static bool variable_begins(const char *name, const char *word)
{
    const char *value = getenv(name);
    return value && strncasecmp(value + strspn(value, " \t"), word, strlen(word)) == 0;
}

/* Whether a variable holds more than a small plain number. */
static bool variable_exceeds(const char *name, long most)
{
    const char *value = getenv(name);
    char *rest;
    return value && *value && (strtol(value, &rest, 10) > most || rest == value || (*rest && *value != '0'));
}

/* libgomp has no call that sets how long a thread spins, and reads its two counts anew at each wait. They are
 * neighbours in its data, and are changed only if exactly one pair there holds their two default values. */
static void find_spin_counts(struct runtime *runtime)
{
    const struct elf_object *object = &runtime->object;
    uint64_t *count = NULL, *throttled = NULL;
    int found = 0;
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        uintptr_t start = object->base + header->p_vaddr;
        uint64_t *end = (uint64_t *)((start + header->p_memsz) & -sizeof *end);
        for (uint64_t *word = (uint64_t *)roundup(start + header->p_filesz, sizeof *word); word + 1 < end;
             word++)
            for (int order = 0; order < 2; order++)
                if (word[order] == GOMP_SPIN_COUNT && word[!order] == GOMP_THROTTLED_SPIN_COUNT) {
                    count = &word[order];
                    throttled = &word[!order];
                    found++;
                }
    }
    /* A runtime linked into a larger object shares its data with variables that may hold anything. */
    if (found == 1 && strstr(object->name, "gomp")) {
        runtime->spin_count = count;
        runtime->throttled_spin_count = throttled;
    }
}

void runtime_study(struct runtime *runtime)
{
    runtime->bound = RUNTIME_ASK(runtime, omp_get_proc_bind) != 0;
    runtime->spins = variable_begins("OMP_WAIT_POLICY", "active");
    if (runtime->kind == REGUL_LIBOMP) {
        runtime->spins |= variable_exceeds("KMP_BLOCKTIME", 0) || variable_begins("KMP_LIBRARY", "tu");
    } else {
        runtime->bound |=
            runtime->entries[ENTRY_omp_get_num_places] && RUNTIME_ASK(runtime, omp_get_num_places) > 0;
        runtime->spins |= variable_exceeds("GOMP_SPINCOUNT", 10000);
        if (!runtime->spins)
            find_spin_counts(runtime);
    }
    runtime->studied = true;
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
    if (__atomic_load_n(count, __ATOMIC_RELAXED) != value) /* every waiter reads this cache line */
        __atomic_store_n(count, value, __ATOMIC_RELAXED);
}

int runtime_usual_waits(const struct runtime *runtime)
{
    return runtime->kind == REGUL_LIBOMP ? RUNTIME_ASK(runtime, kmp_get_blocktime) : 0;
}

void runtime_set_waits(const struct runtime *runtime, enum waits waits, int usual)
{
    if (runtime->spin_count) {
        set_count(runtime->spin_count, waits == WAITS_ASLEEP ? 0 : GOMP_SPIN_COUNT);
        set_count(runtime->throttled_spin_count, waits == WAITS_ASLEEP ? 0 : GOMP_THROTTLED_SPIN_COUNT);
    } else if (runtime->kind == REGUL_LIBOMP && !runtime->spins) {
        int milliseconds = waits == WAITS_USUAL ? usual : waits == WAITS_LENDING ? MIN(usual, 2) : 0;
        ((void (*)(int))runtime->entries[ENTRY_kmp_set_blocktime])(milliseconds);
    }
}
