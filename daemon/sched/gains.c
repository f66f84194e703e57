#include "daemon/sched/gains.h"

#include "libregul/base/util.h"

/* A program with no estimate is taken to scale nearly perfectly, so that it gets the cores to find out. */
#define UNKNOWN_SERIAL_FRACTION 0.01

/* Bounds programs times lots squared, and with that the table of choices, at programs times lots. */
#define MOST_WORK (1 << 19)
#define MOST_CHOICES (24 * GAINS_MAX_PROGRAMS)

/* Too small to outweigh a real gain, it splits cores evenly between equal programs. */
#define EVENNESS 1e-7

static double amdahl(const struct regul_claim *claim, int cores)
{
    double serial = UNKNOWN_SERIAL_FRACTION;
    if (claim->speedup > 0 && claim->full_cores > 1)
        serial = MAX((claim->full_cores / claim->speedup - 1.0) / (claim->full_cores - 1), 0);
    return cores / (1 + serial * (cores - 1));
}

double gains_speedup(const struct regul_claim *claim, int cores)
{
    struct regul_curve_point below = {1, 1};
    if (cores <= 1)
        return cores;
    for (int i = 0; i <= REGUL_CURVE_POINTS; i++) {
        struct regul_curve_point above = {claim->full_cores, claim->speedup};
        if (i < REGUL_CURVE_POINTS)
            above = claim->curve[i];
        else if (below.cores == 1)
            return amdahl(claim, cores);
        if (above.cores <= below.cores || !(above.speedup > 0))
            continue;
        above.speedup = MIN(above.speedup, (float)above.cores);
        if (cores <= above.cores)
            return below.speedup + (double)(above.speedup - below.speedup) * (cores - below.cores) /
                                       (above.cores - below.cores);
        below = above;
    }
    return below.speedup;
}

static int extra_for(const struct policy_program *program, int cores)
{
    return MIN(cores, program->claim.wanted_cores - program->cores);
}

/* Takes best[n], the most that n lots are worth to the programs so far, on by one program. */
static void weigh(const struct policy_program *program, int lot, int lots, double *best, short *choices)
{
    double worth[CPUMAP_MAX + 1] = {0};
    int most = MIN((extra_for(program, lots * lot) + lot - 1) / lot, lots);
    for (int taken = 0; taken <= most; taken++) {
        int cores = program->cores + extra_for(program, taken * lot);
        worth[taken] = gains_speedup(&program->claim, cores) - EVENNESS * cores * (cores - 2 * CPUMAP_MAX);
    }
    for (int total = lots; total >= 0; total--) {
        double top = -1;
        for (int taken = 0; taken <= MIN(most, total); taken++)
            if (best[total - taken] + worth[taken] > top) {
                top = best[total - taken] + worth[taken];
                choices[total] = (short)taken;
            }
        best[total] = top;
    }
}

void gains_split(struct policy_program *const *programs, int count, int room)
{
    int wanted = 0;
    for (int i = 0; i < count; i++)
        wanted += programs[i]->extra_cores = extra_for(programs[i], room);
    if (wanted <= room)
        return;
    int lot = 1;
    while (room / lot > CPUMAP_MAX || count * (room / lot) * (room / lot) > MOST_WORK)
        lot++;
    int lots = room / lot;
    double best[CPUMAP_MAX + 1] = {0};
    short choices[MOST_CHOICES] = {0};
    for (int i = 0; i < count; i++)
        weigh(programs[i], lot, lots, best, choices + i * (lots + 1));
    for (int i = count - 1, left = lots; i >= 0; i--) {
        int taken = choices[i * (lots + 1) + left];
        programs[i]->extra_cores = extra_for(programs[i], taken * lot);
        left -= taken;
    }
}
