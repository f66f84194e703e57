/* Measures what one call of an empty region costs under the library: forked, and folded in each way. */
#ifndef REGUL_CALIB_COSTS_H
#define REGUL_CALIB_COSTS_H

#include "libregul/policy/model.h"

/* The library's folder holds the program that is timed, and preload is the LD_PRELOAD to run it with. A cost
 * that cannot be measured is left at 0. Returns how many were measured. */
int calib_measure_costs(double cost_ns[REGUL_WAY_COUNT], const char *library, const char *preload, int team);

#endif
