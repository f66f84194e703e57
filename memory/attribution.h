/* Attributes each sample to a data structure, a region, a thread and a NUMA node, and adds it to the tally.
 * Not thread-safe: only the collector's thread uses it while samples arrive. */
#pragma once

#include "libregul/sys/nodes.h"
#include "memory/reader.h"
#include "memory/spaces.h"
#include "memory/tally.h"

#define ATTRIBUTION_BATCH 256

struct attribution {
    struct reader reader;
    struct spaces spaces;
    struct tally tally;
    struct regul_nodes nodes;
    struct access batch[ATTRIBUTION_BATCH]; /* samples of one process that await their node lookup */
    size_t batched;
    bool stalled;           /* attribution_take refused the last record */
    uint64_t clock_samples; /* in the program's own code, whether or not at a memory access */
};

/* The struct must be zeroed. Returns 0, or -errno if the journal cannot be created. */
int attribution_open(struct attribution *attribution);
void attribution_close(struct attribution *attribution);

/* The visitor for regul_sampler_drain. It refuses a record while an earlier journal event is half written. */
bool attribution_take(void *context, const struct regul_perf_record *record);

/* Applies the journal up to the time, and tallies the batch. All earlier records must have been taken. */
void attribution_catch_up(struct attribution *attribution, uint64_t time_ns);
