/* Divides a carried call's shares into blocks, and finds a carrier for each. The master carries the first
 * block, and the worker of a block's first share carries each other. A block's shares last ran on one NUMA
 * node, as far as the numbers allow, and its carrier stays there. Only the master calls these. */
#pragma once

#include "ompt_tool/fold/team.h"

static inline struct thread_slot *carrier_slot(const struct blocks *blocks, int block)
{
    return blocks->slots[blocks->starts[block]];
}

/* Returns NULL once the shares are divided into two or more blocks whose carriers are present, or else why
 * that is impossible. The call must have been announced, and the pool parked. */
const char *blocks_prepare(struct team *team, int size, int count);

/* Returns why no worker can carry in this team, or NULL. */
const char *blocks_obstacle(const struct team *team);
