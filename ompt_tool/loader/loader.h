/* Tracks the objects that the program loads, so that each OpenMP call reaches the runtime that it would have
 * reached without regul. A wrapper passes its calls to the first runtime that defines the function. An object
 * that uses another copy of a runtime is bound to that copy's hooks instead. Only ROUTED_ENTRIES need no such
 * binding. Any thread may call these. */
#pragma once

#include <stdatomic.h>

#include "ompt_tool/loader/runtime.h"

/* What the higher layers do with new objects. They define this as a constant, since a library's constructor
 * may start a region before regul's constructor has run. All are called under the dynamic loader's lock. */
extern const struct loader_callbacks {
    void (*on_start)(bool has_runtime); /* once, before the constructors of the program's libraries */
    void (*on_runtime)(struct runtime *runtime, bool may_hook); /* once for each complete runtime */
    void (*on_object)(const struct elf_object *object);
} loader_callbacks;

/* Rises whenever the set of loaded objects is found to have changed. */
extern atomic_uint loader_generation;

/* Whether an MPI library has been loaded. Only the callbacks may read it. */
extern bool loader_has_mpi;

extern struct runtime *_Atomic loader_definers[ENTRY_COUNT];

/* The last loaded object while all of them came with the program, and otherwise NULL. */
extern const struct link_map *_Atomic loader_last_initial_object;

void loader_poll_slowly(void);

/* Looks for objects that were loaded without calling __gmon_start__. It may take a lock of the C library's.
 */
static inline void loader_poll(void)
{
    const struct link_map *end = atomic_load_explicit(&loader_last_initial_object, memory_order_acquire);
    if (!end || __atomic_load_n(&end->l_next, __ATOMIC_RELAXED))
        loader_poll_slowly();
}

struct runtime *loader_find_definer(enum entry entry);

/* The runtime that an exported wrapper passes its call to, or NULL if none is loaded. */
static inline struct runtime *loader_definer(enum entry entry)
{
    struct runtime *runtime = atomic_load_explicit(&loader_definers[entry], memory_order_acquire);
    return runtime ? runtime : loader_find_definer(entry);
}

/* Keeps a runtime loaded, since regul remembers its addresses and its threads. It may be NULL. */
struct runtime *loader_keep_loaded(struct runtime *runtime);

/* The runtime that this code's calls of one of the ROUTED_ENTRIES are meant for, or NULL. It then stays
 * loaded. */
struct runtime *loader_runtime(const void *code, enum entry entry);

/* The runtime that holds an address, or NULL. It then stays loaded. */
struct runtime *loader_runtime_at(const void *address);

void loader_after_fork(void);
