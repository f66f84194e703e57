/* Executes the job in the supervisor's child. The child gives up the daemon's privileges before it uses the
 * folder, environment or command that the job's owner supplied. */
#pragma once

#include "libregul/ipc/supervision.h"

/* On failure it writes the reason to the job's output, and exits with 125, 126 or 127. */
_Noreturn void launch_job(const struct regul_job_start *launch);
