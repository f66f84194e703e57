/* libgomp allocates a team whenever its size differs from the last one's. When shares go home, the master may
 * be inside malloc, or a share may have stopped there. So for a carried team that is smaller than the pool,
 * the memory is set aside beforehand, and libgomp's allocations are redirected to take it. */
#ifndef REGUL_FOLD_TEAM_MEMORY_H
#define REGUL_FOLD_TEAM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct team;

struct team_memory {
    void *block;
    size_t size;
};

/* Returns whether the runtime can start a team that is smaller than the pool without calling the allocator.
 * libomp always can. */
bool team_memory_reserve(struct team *team);

/* Around the fork, with the master's thread pointer. */
void team_memory_offer(struct team *team);
void team_memory_withdraw(void);

#endif
