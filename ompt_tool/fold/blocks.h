/* Divides a carried call's shares into blocks, and finds a carrier for each. The master carries the first
 * block, and the worker of a block's first share carries each other. A block's shares last ran on one NUMA
 * node, as far as the numbers allow, and its carrier stays there. Only the master calls these. */
#pragma once

#include "ompt_tool/fold/team.h"

static inline struct thread_slot *carrier_slot(const struct blocks *blocks, int block)
{
    return blocks->slots[blocks->starts[block]];
}

const char *blocks_rearrange(struct team *team, int size, int count, carrier_work *work);

/* Returns NULL once the blocks are divided and their carriers are present, or else why that is impossible.
 * The call must have been announced. With more than one block, the pool must be parked. */
static inline const char *blocks_prepare(struct team *team, int size, int count, carrier_work *work)
{
    const struct blocks *blocks = &team->blocks;
    return count == 1 && blocks->count == 1 && blocks->starts[1] == size
               ? NULL
               : blocks_rearrange(team, size, count, work);
}

/* Gives each worker its block of the call with that serial. */
static inline void blocks_assign(struct blocks *blocks, unsigned serial)
{
    for (int block = 1; block < blocks->count; block++)
        worker_carrier_assign(&carrier_slot(blocks, block)->fiber.worker, serial, blocks->starts[block],
                              blocks->starts[block + 1]);
}

/* Returns why no worker can carry in this team, or NULL. */
const char *blocks_obstacle(const struct team *team);
