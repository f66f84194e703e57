/* Keeps the results of trials across runs. The file is a table of fixed size, in which a new record replaces
 * whichever held its slot. A damaged record is ignored, and the tuner's rechecks correct a stale one.
 * Any thread may call these, unless they say otherwise. */
#pragma once

#include "libregul/policy/tuner.h"

/* Identifies a region on this host. */
struct regul_decision_key {
    uint64_t object_identity, offset;
    int team, cpus;
    int folding; /* stands for the way of folding, since the ways differ in cost */
};

/* Fills in REGUL_WORKLOAD_CLASSES summaries. Returns false if the key has no record. */
bool regul_decision_cache_load(const struct regul_decision_key *key, struct regul_trial_summary *summaries);

/* Keeps a record for regul_decision_cache_write. It opens the file if need be, which briefly takes the lowest
 * free descriptor, so call it from a thread of the program's. It does nothing where the user has no cache
 * folder that can be written. */
void regul_decision_cache_queue(const struct regul_decision_key *key,
                                const struct regul_trial_summary *summaries);

/* Writes the queued records. Only one thread may call it, and not while another closes the file. */
void regul_decision_cache_write(void);

void regul_decision_cache_close(void);
void regul_decision_cache_after_fork(void);
