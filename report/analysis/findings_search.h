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
