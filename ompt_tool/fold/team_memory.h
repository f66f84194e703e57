/* libgomp allocates a team whenever its size differs from the last one's. When shares go home, the master may
 * be inside malloc, or a share may have stopped there. So for a carried team that is smaller than the pool,
 * the memory is set aside beforehand, and libgomp's allocations are redirected to take it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ompt_tool/loader/runtime.h"

/* The master fills it between calls. The thread that starts the real team takes the block. */
struct team_memory {
    void *block;
    size_t size;
};

/* Returns whether the runtime can start a team that is smaller than the pool without calling the allocator.
 * libomp always can. */
bool team_memory_reserve(struct team_memory *memory, struct runtime *runtime, int pool_size);

/* Call these around the fork, with the master's thread pointer. */
void team_memory_enable(struct team_memory *memory);
void team_memory_disable(void);
