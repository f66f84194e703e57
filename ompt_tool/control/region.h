/* What a master knows about each parallel region that it has run. Only that master may use it. */
#pragma once

#include "libregul/base/map.h"
#include "libregul/ipc/link.h"
#include "libregul/policy/model.h"
#include "libregul/policy/tuner.h"
#include "libregul/store/region_stats.h"

/* In one process. Further regions share one record, and are folded only by --cores. */
#define MAX_REGIONS 4096

/* The barriers in an interval. A time step with up to six barriers fits in a whole number of times. */
#define INTERVAL_BARRIERS 60

struct region {
    const void *code;
    int request;         /* the team size that the program asks for */
    unsigned generation; /* the loader's, when the region's object was last seen */
    short full_cores;    /* that it occupies when it is not folded */
    bool exempt, beyond_limit;
    bool is_interval;         /* it stands for the barrier intervals of another region */
    struct region *intervals; /* that record, once a call has lasted long. The two share their statistics */
    struct regul_region_stats *stats;
    uint64_t identity;  /* of its object */
    const char *object; /* the path */

    /* call.c */
    int untimed, untimed_left, dense_timings; /* tuning.c clears untimed_left to have the next call timed */
    int64_t ended_ns;
    int barriers; /* in its last call */

    /* compatibility.c */
    int carry_failures, carry_successes;
    bool stalls;       /* the last failure was a stall, which cannot happen on all cores */
    int carry_backoff; /* the calls that must pass before carry is tried again */
    const char *not_carried;

    /* tuning.c */
    struct regul_tuner tuner;
    unsigned observations;
    bool sample_due; /* prediction.c clears it */
    bool limited;    /* it is folded because a quota or the daemon allows no more */
    bool cache_read;
    int cached_folding; /* how it could be folded when the decision cache was read. This is part of its key */
    float alone_ns;     /* a call's time while no job ran, for this workload class and level: */
    const struct regul_workload_class *alone_workload;
    int alone_level;
    float slowdown; /* against alone_ns while jobs run, or 0 if unknown */

    /* phase.c */
    bool follows_phase_tuner; /* its calls take regul's own fork if that tuner chooses it */
    int64_t phase_work_ns;    /* a call's usual time if it is short, or else 0 */
    unsigned phase_moves;     /* those of the phase tuner that its own tuner has followed */

    /* borrowing.c */
    int64_t own_cores_ns; /* a confined call's usual time on the rank's own cores, or 0 */

    /* prediction.c */
    struct regul_model_view view;

    /* claims.c */
    int64_t reported_at_ns;
    int reported_cores;
    struct regul_link_usage counted; /* the part of its statistics that has been added to a claim's usage */
};

struct region_table {
    struct region *last, *beyond_limit;
    struct regul_map map; /* by code and request */
};

struct region *region_search(struct region_table *table, const void *code, int request,
                             enum regul_runtime_kind runtime);

/* Returns NULL only if there is no memory. */
static inline struct region *region_find(struct region_table *table, const void *code, int request,
                                         enum regul_runtime_kind runtime, unsigned generation)
{
    struct region *last = table->last;
    if (last && last->code == code && last->request == request && last->generation == generation)
        return last;
    return table->last = region_search(table, code, request, runtime);
}

/* Returns NULL only if there is no memory. */
struct region *region_intervals(struct region *region);

/* The process has turned out to have more CPUs. This drops what was learnt about the region. */
void region_set_cpus(struct region *region, int cpus);

void region_after_fork(void);
