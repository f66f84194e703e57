/* Gives each sample its structure, region, thread and node, and tallies it. */
#ifndef REGUL_MEMORY_ATTRIBUTION_H
#define REGUL_MEMORY_ATTRIBUTION_H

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
    struct access batch[ATTRIBUTION_BATCH]; /* of one process; they lack their nodes */
    size_t batched;
    uint64_t clock_samples; /* in the program's own code, with an access or without */
};

/* Returns 0, or -errno if there can be no journal. */
int attribution_open(struct attribution *attribution);
void attribution_close(struct attribution *attribution);

/* The visitor for regul_sampler_drain. It refuses a record while the journal is not written up to its time.
 */
bool attribution_take(void *context, const struct regul_record *record);

/* Call it once every record before that time is taken. */
void attribution_catch_up(struct attribution *attribution, uint64_t time_ns);

#endif
