/* This process as one of the MPI ranks on its node: its entry in their table, and the cores that it may use.
 * Ranks share cores only if they may all use the same CPUs. Any thread may call these. */
#pragma once

#include <sched.h>

#include "libregul/ipc/rank_table.h"
#include "ompt_tool/control/region.h"
#include "ompt_tool/process/process.h"

/* Its "own" is NULL unless the process has joined. */
extern struct regul_rank_table rank_table;

/* The cores of its own part, or 0 unless it shares its CPUs with other ranks. */
extern atomic_int ranks_own_cores;

/* process_machine.cpus at the last ranks_refresh. */
extern atomic_int ranks_refreshed_cpus;

/* The CPUs that a team has when it is not folded, as far as its tuner knows. */
static inline int ranks_cpus(void)
{
    int own_cores = atomic_load_explicit(&ranks_own_cores, memory_order_relaxed);
    return own_cores ? own_cores : process_machine.cpus;
}

/* Whether the region's team is larger than the rank's part, and is to be kept to that. */
static inline bool ranks_confine(const struct region *region)
{
    return ranks_own_cores && region->request > region->full_cores && !region->exempt &&
           !region->beyond_limit && !system_state.disabled;
}

/* The division of the cores at one moment, as this rank sees it. */
struct grant {
    unsigned epoch;
    int own_cores, cores; /* its part, and that with what it may borrow. It is computed as if it were busy */
    cpu_set_t cpus;
    int borrowers;       /* the ranks that borrow */
    int taken_cores;     /* of its part, that others would use while it slept */
    bool others_compute; /* some rank on the node does not wait in MPI */
};

/* These go around the start of MPI. The first returns whether the process has joined. */
bool ranks_join(void);
void ranks_start(void);

/* Computes the grant, unless the zeroed or earlier one still holds. Returns whether it did. */
bool ranks_update_grant(struct grant *grant);

/* Brings the table and ranks_own_cores up to date with the process's CPUs and the other ranks'. */
void ranks_refresh(void);

void ranks_set_state(enum regul_rank_state state);
void ranks_set_team(int team);

void ranks_after_fork(void);
