/* Feeds the times of a region's calls or barrier intervals to its tuner, which chooses its cores. The tuner
 * is pure, so this module gathers its inputs: who waits for cores, and what limits them. It also loads and
 * stores decisions in the decision cache. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* A timed call or barrier interval. */
struct timing {
    int64_t length_ns, ended_ns;
    int calls; /* that it stands for, with the untimed ones before it */
    bool overran, sampled;
};

/* The slow part of tuning_add. It ends the observation if that is ready, and updates the statistics. */
void tuning_conclude(struct regulator *regulator, struct region *region, const struct timing *timing,
                     bool ready);

/* Gives the tuner a timing. If that completes an observation, the tuner chooses the next cores. A region's
 * first call is reported at once. */
static inline void tuning_add(struct regulator *regulator, struct region *region, const struct timing *timing)
{
    if (gang_is_member(regulator) || timing->ended_ns - timing->length_ns < regulator->gang.member_at_ns) {
        /* The time includes other programs' quanta. A call with intervals is counted by those. */
        if (region->is_interval || !regulator->current.intervals)
            region->stats->savings.unknown_ns[REGUL_UNKNOWN_CONTENTION] += timing->length_ns;
        return;
    }
    bool ignored = timing->overran && regulator->team.call.forced && !region->is_interval;
    bool ready =
        !ignored && (regul_tuner_add(&region->tuner, timing->length_ns, timing->calls, timing->ended_ns) ||
                     timing->overran);
    if (ready || timing->sampled || (region->observations == 0 && !region->is_interval))
        tuning_conclude(regulator, region, timing, ready);
}

/* Takes the place of tuning_add for a call in a trial of the phase tuner. It only counts the savings. */
void tuning_add_phase_trial(const struct regulator *regulator, struct region *region,
                            const struct timing *timing);

/* Call it before the region's first call in a new mode of the phase tuner. */
void tuning_follow_phase(struct regulator *regulator, struct region *region);

/* Whether the tuner is free to choose the region's cores. */
bool tuning_may_fold(const struct regulator *regulator, const struct region *region);

/* Starts a new region from the decisions of earlier runs. */
void tuning_load_cached(struct regulator *regulator, struct region *region);
