/* Executes the job in the supervisor's child. The child gives up the daemon's privileges before it uses the
 * folder, environment or command that the job's owner supplied. */
#ifndef REGUL_DAEMON_SUPERVISOR_LAUNCH_H
#define REGUL_DAEMON_SUPERVISOR_LAUNCH_H

#include "libregul/ipc/supervision.h"

/* On failure it writes the reason to the job's output, and exits with 125, 126 or 127. */
_Noreturn void launch_job(const struct regul_job_start *launch);

#endif
