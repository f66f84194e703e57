/* Loads the profiles that 'regul mem' writes into a run directory. */
#pragma once

#include "report/run/run_store.h"

#define REGUL_MEMORY_FORMAT "regul memory"
#define REGUL_MEMORY_VERSION 1
#define REGUL_MEMORY_FOLDER "memory"

/* Returns an array in the order of the ranks, which may be empty. On failure it sets the run's error. */
json_t *regul_memory_load(struct regul_run *run);
