/* What the files that look for findings share. */
#pragma once

#include "report/analysis/causes.h"

struct search {
    const struct analysis *analysis;
    const struct cube *cube;
    json_t *regions, *findings;
    double total_ns, slowed_ns;
};

/* Does nothing if the diagnosis has no cause, or loses too little. */
void findings_append(struct search *search, uint32_t node, const struct diagnosis *diagnosis);

/* The core time that workers leave unused while their masters are on this path. */
double findings_idle_cores_ns(const struct cube *cube, uint32_t node);

void findings_search_mpi(struct search *search);

bool findings_is_mpi_wait(const char *cause);

/* cores_per_wait is what a second of waiting in MPI costs, with the workers that are idle meanwhile. */
void findings_search_delays(struct search *search, double cores_per_wait);

/* A wait is only the symptom of a delay, so this moves the worst delay ahead of the waits in sorted findings.
 */
json_t *findings_lead_with_delay(json_t *findings);
