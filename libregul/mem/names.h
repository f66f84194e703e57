/* The address ranges that the program has named. */
#pragma once

#include "libregul/include/regul_mem.h"

#define REGUL_MAX_RANGE_NAME 96 /* with the terminating zero */

/* Gives each sample the name that its address had at its time. */
void regul_names_apply(struct regul_mem_sample *samples, size_t count);
