/* Divides a node's cores among the MPI ranks that share them. Each rank owns a part, and the busy ranks
 * borrow the parts of those that sleep. Every rank computes this for itself from the same inputs, so no core
 * is ever handed over, and none can be lost. Cores are numbered in the topology's order. Pure. */
#pragma once

#include "libregul/policy/types.h"

#define REGUL_NO_RANK (-1)

struct regul_rank_demand {
    bool lends; /* it sleeps, or has ended */
    short team; /* the threads for which it would borrow cores, or 0 */
};

struct regul_part {
    int first, count;
};

/* With more ranks than cores, neighbours own the same core. */
struct regul_part regul_balance_part(int rank, int ranks, int cores);

/* Writes the rank that uses each core, or REGUL_NO_RANK. Returns the number of ranks that borrow. */
int regul_balance(const struct regul_rank_demand *demands, int ranks, int cores, short *users);

/* The most that a team can gain from having that many cores in place of its own. */
double regul_balance_speedup(int team, int own_cores, int cores);
