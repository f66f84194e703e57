/* Follows what the program loads, so that each call reaches the runtime that it would have reached without
 * regul. The wrappers pass calls to the first runtime that defines them. An object that belongs to another
 * copy is bound straight to it, except for the routed region starters. */
#ifndef REGUL_LOADER_H
#define REGUL_LOADER_H

#include <stdatomic.h>

#include "ompt_tool/runtime.h"

/* Rises whenever the set of loaded objects is found to have changed. */
extern atomic_uint loader_generation;

extern void *_Atomic loader_targets[ENTRY_COUNT];

/* The last loaded object while the tables hold only what came with the program, and otherwise NULL. */
extern const struct link_map *_Atomic loader_lasting_end;

void loader_poll_slowly(void);

/* Looks for objects that were loaded unannounced. It may take a lock of the C library's. */
static inline void loader_poll(void)
{
    const struct link_map *end = atomic_load_explicit(&loader_lasting_end, memory_order_acquire);
    if (!end || __atomic_load_n(&end->l_next, __ATOMIC_RELAXED))
        loader_poll_slowly();
}

void *loader_find_target(enum entry entry);

/* Where a wrapper passes its call, or NULL if no runtime is loaded. */
static inline void *loader_target(enum entry entry)
{
    void *target = atomic_load_explicit(&loader_targets[entry], memory_order_acquire);
    return target ? target : loader_find_target(entry);
}

#define TARGET(name) ((__typeof__(name) *)loader_target(ENTRY_##name))

/* The runtime that this code's calls of an entry point are meant for, or NULL. It then stays loaded. */
struct runtime *loader_runtime(const void *code, enum entry entry);

/* The runtime that holds an address, or NULL. It then stays loaded. */
struct runtime *loader_runtime_at(const void *address);

/* How many loaded objects define entry points. */
int loader_runtime_count(void);

/* Whether an address lies in this library. */
bool loader_is_own(const void *address);

void loader_after_fork(void);

#endif
