/* A team's record of each region that it has run, found by the region's code and the team size asked for. */
#ifndef REGUL_TOOL_CONTROL_REGION_H
#define REGUL_TOOL_CONTROL_REGION_H

#include "libregul/policy/model.h"
#include "libregul/policy/tuner.h"
#include "libregul/store/region_stats.h"

/* In one process. The regions beyond share one record, and are folded only by --cores. */
#define MAX_REGIONS 4096

struct region {
    const void *code;
    int request;
    unsigned generation; /* of the loaded objects, when its own was last seen */
    struct regul_region_stats *stats;
    short full_cores;
    bool exempt, beyond_limit;
    bool turns_only; /* it stands for the stretches of another */
    bool sample_due;
    bool low_gain; /* folded for another's sake, and slower for it */

    /* See control/compatibility.c. */
    int strikes, banned_calls, clean_calls;
    const char *not_carried;

    /* See call.c. */
    int untimed, untimed_left, dense_timings;
    int64_t ended_ns;

    bool cache_read;
    int cached_folding;       /* how it could be folded then, which is part of its key in the cache */
    int barriers;             /* in its last call */
    struct region *intervals; /* between its barriers, once a call has lasted long. They share its ledger */
    struct regul_tuner tuner;
    struct regul_model_view view;
    unsigned observations;

    /* A call's time with no job beside it, and the choice that it holds for. */
    float alone_ns, slowdown;
    const struct regul_workload_class *alone_workload;
    int alone_level;

    uint64_t identity;
    const char *object; /* its path */
    int64_t reported_at_ns;
    int reported_cores;
};

struct region_table {
    struct region *last, *beyond_limit;
    struct region **slots;
    unsigned capacity, count;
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

/* The process has turned out to have more CPUs. What was learnt about the region is dropped. */
void region_set_cpus(struct region *region, int cpus);

void region_after_fork(void);

#endif
