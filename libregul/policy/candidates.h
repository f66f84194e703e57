/* The core counts that a region may run on. A team of N on k cores takes ceil(N / k) rounds of shares, so
 * most candidates are the fewest cores for some number of rounds. Pure. */
#pragma once

#include <stdbool.h>

#define REGUL_MAX_LEVELS 26

/* A level is an index into the counts, which rise from one. The top level is the region unfolded, and all
 * others are folded. If the team is larger than the machine, the top two levels both have all the cores,
 * because folding such a team can save time. */
struct regul_candidates {
    short team, levels;
    short cores[REGUL_MAX_LEVELS];
};

/* If a limit on the cores is given, and not 0, the nearest folded level moves to it. The number of levels
 * does not depend on the limit. */
void regul_candidates_init(struct regul_candidates *candidates, int team, int cpus, int limit);

/* The highest level with at most that many cores, or the lowest. */
int regul_candidates_find(const struct regul_candidates *candidates, double cores);

/* The same for a region that must follow its phase. If "carried" is set and the team is larger than the
 * machine, all cores mean the folded one of the two top levels. */
int regul_candidates_find_for_phase(const struct regul_candidates *candidates, int cores, bool carried);

static inline int regul_top_level(const struct regul_candidates *candidates)
{
    return candidates->levels - 1;
}

static inline int regul_rounds(int team, int cores)
{
    return (team + cores - 1) / cores;
}
