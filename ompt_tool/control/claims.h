/* Tells the daemon how many cores the process needs. It claims those that its busy teams occupy, and the
 * daemon may lend the rest to jobs. Any thread may call these unless they say otherwise, and none blocks. */
#pragma once

#include "libregul/ipc/link.h"
#include "libregul/policy/lending.h"
#include "ompt_tool/control/region.h"
#include "ompt_tool/fold/team.h"

/* One team's part of the process's claim. */
struct claim {
    /* Only the master uses these. */
    struct regul_lending lending;
    int64_t described_at_ns;
    struct regul_link_usage usage; /* not yet sent */
    int64_t usage_began_ns, usage_sent_ns;

    /* The master and the monitor write these. */
    _Atomic bool idle;       /* the program is in a serial phase, or the master has ended */
    _Atomic bool taken_back; /* see claims_take_back */
    _Atomic int widest;      /* the most cores that a region has asked for */

    /* The lock in claims.c guards these. */
    struct regul_claim message;
    const struct team *team;
    struct claim *next;
};

/* What the daemon last said. Only claims_poll writes it. */
extern struct daemon_offer {
    atomic_int waiting;       /* jobs and programs that would use a free core */
    atomic_int granted_cores; /* the most that this process may use, or 0 for no limit */
    atomic_int jobs_running;
    atomic_bool awaited; /* as in struct regul_offer */
    _Atomic double max_slowdown_percent;
} daemon_offer;

/* Registers the claim of a new team. */
void claims_add(struct claim *claim, const struct team *team);

/* The master calls this before a call or barrier interval that needs that many cores. Returns whether it
 * updated the claim, which takes time. */
bool claims_request(struct claim *claim, const struct region *region, int cores, bool trial, int64_t now_ns);

/* The master calls this after an observation, with the region that owns the statistics. */
void claims_add_usage(struct claim *claim, struct region *region);

/* The master calls this after an observation. Now and then it tells the daemon what is known of the region.
 */
void claims_describe(struct claim *claim, struct region *region, int64_t now_ns);

void claims_set_idle(struct claim *claim, bool idle);

/* Claims all of a team's cores until its next request, for a call that the monitor has unfolded. */
void claims_take_back(struct claim *claim);

/* Claims cores for threads of the program that are busy outside OpenMP. */
void claims_set_other_threads(int cores);

/* While the process sleeps in MPI, it claims only the cores that other ranks use in its place. */
#define CLAIMS_AWAKE (-1)
void claims_set_rank_asleep(int taken_cores);

/* Updates daemon_offer. Returns whether there is a daemon. */
bool claims_poll(int64_t now_ns);
/* The cores that the process last claimed, for all its teams. */
int claims_cores(void);

/* Returns the core time that has been lent to waiting jobs since the last call. */
int64_t claims_take_lent_ns(int64_t now_ns);

/* The CPUs on which the daemon would like the process to run. */
void claims_preferred_cpus(cpu_set_t *cpus);

/* The daemon then treats the process like any that is not regulated, until the next claims_poll. */
void claims_disconnect(void);

void claims_after_fork(void);
