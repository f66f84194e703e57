/* --fit: makes the default team, and the BLAS libraries' thread pools, as large as the cores that the process
 * may really use. */
#pragma once

#include <stdbool.h>

/* Whether the environment states the size of teams. */
bool regul_fit_is_overruled(void);

/* Sets the variables, if a quota or Slurm allows fewer cores than the runtimes would count. A runtime reads
 * them as it is loaded. Returns that size, or 0 if it sets nothing. Not thread-safe, since it calls setenv.
 */
int regul_fit_environment(void);
