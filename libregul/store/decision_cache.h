/* Keeps the results of trials across runs. The file is a table of fixed size, in which a new record replaces
 * whichever held its slot. A damaged record is ignored, and the tuner's rechecks correct a stale one.
 * Not thread-safe: callers must serialize. */
#pragma once

#include "libregul/policy/tuner.h"

/* Identifies a region on this host. folding stands for the way of folding, since the ways differ in cost. */
uint64_t regul_decision_cache_key(uint64_t object_identity, uint64_t offset, int team, int cpus, int folding);

/* Fills in REGUL_WORKLOAD_CLASSES summaries. Returns false if the key has no record. */
bool regul_decision_cache_load(uint64_t key, struct regul_trial_summary *summaries);

/* Does nothing where the user has no cache folder that can be written. */
void regul_decision_cache_store(uint64_t key, const struct regul_trial_summary *summaries);

void regul_decision_cache_close(void);
