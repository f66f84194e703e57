/* One loaded copy of an OpenMP runtime: its entry points, and how long its idle threads spin. */
#pragma once

#include <sched.h>

#include "libregul/store/region_stats.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/loader/entries.h"

#define EXPORT __attribute__((visibility("default")))

#define ENTRY_CONSTANT(name) ENTRY_##name,
#define ENTRY_ONE(name) +1 // NOLINT(bugprone-macro-parentheses): it is a term of a sum
enum entry {
    WRAPPED_ENTRIES(ENTRY_CONSTANT) HOOKED_ENTRIES(ENTRY_CONSTANT) CALLED_ENTRIES(ENTRY_CONSTANT) ENTRY_COUNT,
    ROUTED_COUNT = 0 ROUTED_ENTRIES(ENTRY_ONE),
    WRAPPED_COUNT = 0 WRAPPED_ENTRIES(ENTRY_ONE),
};

extern const char *const entry_names[ENTRY_COUNT];

/* How a team's threads wait. */
enum waits {
    WAITS_USUAL,
    WAITS_LENDING, /* spin only briefly, since a job or another program could use the core */
    WAITS_ASLEEP,
};

/* Whether a runtime's idle threads spin whatever regul does. */
enum spinning {
    SPINS_NOT,
    SPINS_AS_ASKED,    /* the user has chosen active waiting */
    SPINS_UNCONTROLLED /* regul has found no way to stop them */
};

struct runtime {
    void *entries[ENTRY_COUNT];
    struct runtime *next;
    struct elf_object object;
    enum regul_runtime_kind kind;
    bool complete;    /* it defines every function that regul calls. Stub libraries do not */
    bool after_regul; /* later in the search order, so that calls which regul receives may be meant for it */
    bool hooks_tried, hooked; /* regul sees every call that needs a team: see interpose/runtime_hooks.h */
    _Atomic bool kept_loaded; /* it will never be unloaded */
    bool allocations_checked, allocations_redirected; /* see fold/team_memory.h */

    _Atomic bool settings_read;
    int binding;          /* its usual proc_bind policy, or 0 if it binds no threads */
    bool has_level_lists; /* the user has given settings for each level of nesting */
    enum spinning spins;
    bool passive; /* the user has asked for idle threads to sleep at once, or nearly */
    uint64_t *spin_count, *throttled_spin_count;
};

/* Calls a runtime's entry point that takes nothing and returns an int. */
#define RUNTIME_ASK(runtime, name) ((int (*)(void))(runtime)->entries[ENTRY_##name])()

/* The same for one that returns nothing. */
#define RUNTIME_CALL(runtime, name) ((void (*)(void))(runtime)->entries[ENTRY_##name])()

/* Runs a region through libgomp's interface, which libomp has too. The binding is a proc_bind clause, or
 * 0. */
static inline void runtime_run_region(const struct runtime *runtime, void (*body)(void *), void *data,
                                      int size, int binding)
{
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned) = runtime->entries[ENTRY_GOMP_parallel];
    parallel(body, data, size, binding);
}

/* Whether the object is a runtime and nothing else. One that is linked into a larger object is not. */
bool runtime_is_separate_library(const struct runtime *runtime);

/* The wrapped entry point with that name, or -1. */
int entry_find(const char *name);

/* Returns a new runtime if the object defines a wrapped entry point, and otherwise NULL. */
struct runtime *runtime_recognise(const struct elf_object *object);

/* Reads the user's settings for a complete runtime, once the program has begun to use it. */
void runtime_read_settings(struct runtime *runtime);

/* Adds the CPUs of every place. The runtime may bind the master to the first before regul can read its
 * mask. */
void runtime_add_places(const struct runtime *runtime, cpu_set_t *cpus);

/* The program's own choice of how the calling thread waits, while regul has not changed it. */
int runtime_usual_waits(const struct runtime *runtime);

/* Sets how the calling thread waits, and the teams that it starts. On libgomp it holds for every thread. */
void runtime_set_waits(const struct runtime *runtime, enum waits waits, int usual);
