/* Splits cores among programs so that the sum of their speedups is greatest. The speedup curves may have any
 * shape. Pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/ipc/link.h"

#define SPEEDUP_MAX_PROGRAMS 1024

struct speedup_bid {
    const struct regul_claim *claim;
    int cores;       /* what the program has already */
    int extra_cores; /* result */
};

/* The speedup on this many cores: interpolated on the claim's curve, or by Amdahl's law if it has none. */
double speedup_on(const struct regul_claim *claim, int cores);

/* Hands out at most 'room' cores. If the exact answer would take too long, it hands them out in chunks of
 * several, and the caller must call again for the remainder. */
void speedup_split(struct speedup_bid *bids, int count, int room);
