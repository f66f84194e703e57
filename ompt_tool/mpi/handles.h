/* Finds what the wrappers know about a handle, from any thread. One handle may stand for several things: MPI
 * gives all sends that are complete at once the same request, and reuses a request as soon as it is done. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The first field of each stored item. */
struct handle {
    uintptr_t key;
    struct handle *next, *last; /* with the same key. Only the oldest knows the last */
};

struct handles {
    pthread_mutex_t lock;
    void *tree;
};

#define NO_HANDLES                                                                                           \
    {                                                                                                        \
        PTHREAD_MUTEX_INITIALIZER, NULL                                                                      \
    }

/* Takes over memory from malloc. Frees it, and returns false, if there is no room. */
bool handles_add(struct handles *handles, uintptr_t key, void *kept);

/* Both return the oldest item with the key, or NULL. The second removes it, and the caller frees it. */
void *handles_find(struct handles *handles, uintptr_t key);
void *handles_take(struct handles *handles, uintptr_t key);

/* Like handles_take, but it lets the function choose among the items with the key. It gets the oldest. */
typedef const struct handle *handles_chooser(const struct handle *oldest, const void *context);
void *handles_take_chosen(struct handles *handles, uintptr_t key, handles_chooser *choose,
                          const void *context);
