/* All that is known of one run, from its profiles, its trace, or both. */
#ifndef REGUL_REPORT_ANALYSIS_ANALYSIS_H
#define REGUL_REPORT_ANALYSIS_ANALYSIS_H

#include <jansson.h>

#include "report/run/cube.h"
#include "report/trace/peers.h"

/* The calls of a region that ran in one way, over all processes. */
struct region_run {
    int cores;
    const char *way;
    double calls, time_ns, work_ns, imbalance_ns, lock_ns;
};

/* What profiles say of a region beyond the cube. */
struct region_facts {
    json_t *described; /* its entry in the profile of the process that spent longest in it */
    double longest_ns;
    LIST(struct region_run) runs;
    double sampled_ns, queued_ns;
};

enum level {
    LEVEL_CORES,
    LEVEL_CLAIMED,
    LEVEL_JOBS,
    LEVEL_WAITING,
    LEVEL_COUNT,
};

extern const char *const level_keys[LEVEL_COUNT]; /* in JSON */

struct stretch {
    int64_t at_ns, length_ns;
    float levels[LEVEL_COUNT];
};

struct decision {
    int64_t at_ns;
    uint32_t site;
    int rank, pid, cores;
    json_t *way, *reason;
};

struct analysis {
    const char *source;
    struct cube cube;
    bool profiled, traced, partial;
    bool damaged; /* a file could not be read, and a message has named it */
    int64_t events;
    json_t *command, *notes, *ranks, *memory;
    LIST(struct region_facts) regions; /* by site; only its room counts */
    LIST(struct stretch) timeline;
    LIST(struct decision) decisions;
    int64_t grid_cells; /* of the topology in the cube */
};

/* Reads a run directory or an OTF2 anchor. All peers call it, and the first gets the result. scratch is the
 * folder for temporary files, or NULL. Returns false, after a message, if there is nothing to report. Free it
 * either way. */
bool analysis_read(struct analysis *analysis, const char *source, const struct peers *peers,
                   const char *scratch);
void analysis_free(struct analysis *analysis);

/* Adds a sentence for the user, unless it is there already. */
void analysis_note(struct analysis *analysis, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds one process. Returns NULL, or the name of the field that makes no sense, and then adds nothing. */
const char *analysis_add_profile(struct analysis *analysis, const json_t *profile);

#endif
