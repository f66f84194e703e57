/* For each CPU, the events that may show how busy its memory system is. */
#pragma once

#include <stdint.h>

struct calib_candidate_event {
    const char *name; /* libpfm's where it has one, since PAPI lacks presets for new CPUs */
    uint64_t config;  /* of the raw event, for a PAPI that is missing or older than the CPU */
};

/* Returns the candidates for a CPU id as struct regul_fingerprint gives it. The last has no name, and for an
 * unknown CPU it is the only one. Those of a hybrid CPU are for its fast cores. */
const struct calib_candidate_event *calib_candidates_for(const char *cpu_id);
