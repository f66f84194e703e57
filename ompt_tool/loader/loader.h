/* Follows what the program loads, so that each call reaches the runtime that it would have reached without
 * regul. The wrappers pass calls to the first runtime that defines them. An object that belongs to another
 * copy is bound to that copy's hooks, except for the routed region starters. */
#ifndef REGUL_TOOL_LOADER_LOADER_H
#define REGUL_TOOL_LOADER_LOADER_H

#include <stdatomic.h>

#include "ompt_tool/loader/runtime.h"

/* Rises whenever the set of loaded objects is found to have changed. */
extern atomic_uint loader_generation;

extern struct runtime *_Atomic loader_definers[ENTRY_COUNT];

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

struct runtime *loader_find_definer(enum entry entry);

/* The runtime that an exported wrapper passes its call to, or NULL if none is loaded. */
static inline struct runtime *loader_definer(enum entry entry)
{
    struct runtime *runtime = atomic_load_explicit(&loader_definers[entry], memory_order_acquire);
    return runtime ? runtime : loader_find_definer(entry);
}

/* Keeps a runtime loaded, since regul remembers its addresses and its threads. It may be NULL. */
struct runtime *loader_hold(struct runtime *runtime);

/* The runtime that this code's calls of one of the ROUTED_ENTRIES are meant for, or NULL. It then stays
 * loaded. */
struct runtime *loader_runtime(const void *code, enum entry entry);

/* The runtime that holds an address, or NULL. It then stays loaded. */
struct runtime *loader_runtime_at(const void *address);

struct address_range {
    uintptr_t start, end;
};

/* Where this library lies. */
struct address_range loader_own_range(void);

/* Whether an address lies in this library. */
bool loader_is_own(const void *address);

void loader_after_fork(void);

#endif
