/* Keeps a folded team's shares on the NUMA nodes where they ran before, and so near their memory. Pure. */
#pragma once

#include "libregul/policy/types.h"

#define REGUL_MAX_NODES 64

/* Divides the shares into count blocks, none longer than it has to be, given each share's node. order
 * receives the shares' numbers, beginning with 0. Block i has those from starts[i] to before starts[i + 1].
 */
void regul_divide_shares(const short *nodes, int size, int count, short *order, short *starts);

struct regul_node_need {
    int shares, cpus;
    int cores; /* the result */
};

/* Gives each node a part of count cores, so that the busiest core has as few shares as possible. Of equal
 * nodes, the one with the number first comes first. */
void regul_allot_cores(struct regul_node_need nodes[static REGUL_MAX_NODES], int count, int first);
