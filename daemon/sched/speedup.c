#include "daemon/sched/speedup.h"

#include "daemon/sched/cpumap.h"
#include "libregul/base/util.h"

/* A program with no estimate is assumed to scale almost perfectly, so that it gets cores to measure on. */
#define UNKNOWN_SERIAL_FRACTION 0.01

/* MAX_WORK bounds programs * chunks^2. It follows that programs * (chunks + 1) fits in MAX_CHOICES. */
#define MAX_WORK (1 << 19)
#define MAX_CHOICES (24 * SPEEDUP_MAX_PROGRAMS)

/* A bonus that splits cores evenly between equal programs. It is too small to outweigh a real gain. */
#define EVENNESS 1e-7

static double amdahl(const struct regul_claim *claim, int cores)
{
    double serial = UNKNOWN_SERIAL_FRACTION;
    if (claim->speedup > 0 && claim->full_cores > 1)
        serial = MAX((claim->full_cores / claim->speedup - 1.0) / (claim->full_cores - 1), 0);
    return cores / (1 + serial * (cores - 1));
}

double speedup_on(const struct regul_claim *claim, int cores)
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

static int extra_for(const struct speedup_bid *bid, int cores)
{
    return MIN(cores, bid->claim->wanted_cores - bid->cores);
}

/* One step of a knapsack search. best[n] is the greatest total speedup that n chunks give the bids so far,
 * and choices[n] is how many of those chunks this bid takes. */
static void add_bid(const struct speedup_bid *bid, int chunk, int chunks, double *best, short *choices)
{
    double worth[CPUMAP_MAX + 1] = {0};
    int most = MIN((extra_for(bid, chunks * chunk) + chunk - 1) / chunk, chunks);
    for (int taken = 0; taken <= most; taken++) {
        int cores = bid->cores + extra_for(bid, taken * chunk);
        worth[taken] = speedup_on(bid->claim, cores) - EVENNESS * cores * (cores - 2 * CPUMAP_MAX);
    }
    for (int total = chunks; total >= 0; total--) {
        double top = -1;
        for (int taken = 0; taken <= MIN(most, total); taken++)
            if (best[total - taken] + worth[taken] > top) {
                top = best[total - taken] + worth[taken];
                choices[total] = (short)taken;
            }
        best[total] = top;
    }
}

void speedup_split(struct speedup_bid *bids, int count, int room)
{
    int wanted = 0;
    for (int i = 0; i < count; i++)
        wanted += bids[i].extra_cores = extra_for(&bids[i], room);
    if (wanted <= room)
        return;
    int chunk = 1;
    while (room / chunk > CPUMAP_MAX || count * (room / chunk) * (room / chunk) > MAX_WORK)
        chunk++;
    int chunks = room / chunk;
    double best[CPUMAP_MAX + 1] = {0};
    short choices[MAX_CHOICES] = {0};
    for (int i = 0; i < count; i++)
        add_bid(&bids[i], chunk, chunks, best, choices + i * (chunks + 1));
    for (int i = count - 1, left = chunks; i >= 0; i--) {
        int taken = choices[i * (chunks + 1) + left];
        bids[i].extra_cores = extra_for(&bids[i], taken * chunk);
        left -= taken;
    }
}
