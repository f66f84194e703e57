/* Measures the cost of one call of an empty region under libregul.so: in parallel, and folded in each way. */
#pragma once

#include "libregul/policy/model.h"

/* library is the path of libregul.so, beside which the timed program is installed. preload is its LD_PRELOAD.
 * A cost that cannot be measured is left at 0. Returns how many were measured. */
int calib_measure_costs(double cost_ns[REGUL_WAY_COUNT], const char *library, const char *preload, int team);
