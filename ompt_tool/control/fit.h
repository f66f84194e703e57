/* Applies --fit in a process that 'regul run' has not started itself. */
#pragma once

#include <stdbool.h>

/* Call it before a runtime's or the program's constructors run. Only a process that has a runtime reads the
 * configuration for this. Any other needs REGUL_FIT. The caller holds the dynamic loader's lock. */
void fit_process(bool has_runtime);
