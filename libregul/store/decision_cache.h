/* Remembers across runs what trials have shown. The file is a table of fixed size, in which a newer record
 * replaces whichever held its slot. A record that is missing or damaged is simply not recalled, and a stale
 * one is put right by the usual rechecks. Callers take turns. */
#ifndef REGUL_STORE_DECISION_CACHE_H
#define REGUL_STORE_DECISION_CACHE_H

#include "libregul/policy/tuner.h"

/* Names a region on this machine. Folding tells the ways to fold apart, since they differ in cost. */
uint64_t regul_decision_cache_key(uint64_t object_identity, uint64_t offset, int team, int cpus, int folding);

/* Fills in REGUL_WORKLOAD_CLASSES lessons. Returns whether there were any. */
bool regul_decision_cache_load(uint64_t key, struct regul_trial_summary *summaries);

/* Does nothing where the user has no cache folder that can be written. */
void regul_decision_cache_store(uint64_t key, const struct regul_trial_summary *summaries);

#endif
