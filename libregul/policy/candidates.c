#include "libregul/policy/candidates.h"

#include "libregul/base/util.h"

/* The fewest cores that take no more rounds than these. */
static int fewest_cores(int team, int cores)
{
    return regul_rounds(team, regul_rounds(team, cores));
}

static void move_level_to(struct regul_candidates *candidates, int limit)
{
    int top = regul_top_level(candidates), below = regul_candidates_find(candidates, limit);
    if (below == top || candidates->cores[below] == limit || limit < 1)
        return;
    /* The level above the limit is of the least use. Without one, the widest folded level moves up. */
    candidates->cores[below + 1 < top ? below + 1 : below] = (short)limit;
}

void regul_candidates_init(struct regul_candidates *candidates, int team, int cpus, int limit)
{
    short falling[REGUL_MAX_LEVELS] = {(short)MIN(team, cpus)};
    int count = 1;
    /* The widest folded level may leave cores idle in its last round. It is there for dynamic loops. */
    for (int cores = team > cpus ? cpus : team * 3 / 4; cores > 1 && count < REGUL_MAX_LEVELS - 1;) {
        falling[count++] = (short)cores;
        int fewest = fewest_cores(team, cores);
        cores = fewest < cores ? fewest : fewest_cores(team, cores * 3 / 4);
    }
    if (team > 1)
        falling[count++] = 1;
    *candidates = (struct regul_candidates){.team = (short)team, .levels = (short)count};
    for (int level = 0; level < count; level++)
        candidates->cores[level] = falling[count - 1 - level];
    move_level_to(candidates, limit);
}

int regul_candidates_find(const struct regul_candidates *candidates, double cores)
{
    int level = regul_top_level(candidates);
    while (level > 0 && candidates->cores[level] > cores)
        level--;
    return level;
}

int regul_candidates_find_for_phase(const struct regul_candidates *candidates, int cores, bool carried)
{
    int level = regul_candidates_find(candidates, cores);
    return level - (carried && level > 0 && candidates->cores[level - 1] == candidates->cores[level]);
}
