/* Follows each wait back to the extra work that began it, by the method of Böhme, Geimer, Wolf and Arnold,
 * "Identifying the root causes of wait states in large-scale parallel applications" (2010).
 *
 * A wait's interval reaches back to the last time that the waiting thread and its cause waited for each
 * other. A delay is the time that the cause spent on a call path in that interval, beyond what the waiting
 * thread did. The wait is divided among those delays and the cause's own waits in the interval, in proportion
 * to their lengths. The first part is direct, and is the delays' short-term cost. The second is indirect, and
 * is passed on through those earlier waits, until it becomes the long-term cost of earlier delays. */
#pragma once

#include "report/trace/spool.h"
#include "report/trace/wait_states.h"
#include "report/trace/worst_delays.h"

#define NO_WAIT (-1)

/* A wait with its interval. The waits of a run are numbered in the order of their ends. */
struct explained_wait {
    struct resolved_wait wait;
    int64_t before, latest; /* the cause's last waits before the interval, and before its end, or NO_WAIT */
    float indirect;         /* the part that the cause's waits explain */
    float scale;            /* the part that one nanosecond of those waits explains */
    uint32_t delays;        /* the number of its records of struct delay */
};

struct delay {
    uint32_t node;
    float part; /* of the wait */
};

/* Reads the resolved waits, which are latest first, and writes them to explained with their delays. */
void delays_explain(const struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                    struct spool *resolved, struct spool *explained, struct spool *delays);

/* Adds the direct and indirect waits and the costs to the cube, and finds the worst delays. */
void delays_charge(struct cube *cube, struct spool *explained, struct spool *delays,
                   struct worst_delay worst[static WORST_DELAYS]);
