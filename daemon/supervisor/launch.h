/* Turns a keeper's child into the job. Nothing that the job's owner named is touched before the child has
 * given up the daemon's rights. */
#ifndef REGUL_DAEMON_SUPERVISOR_LAUNCH_H
#define REGUL_DAEMON_SUPERVISOR_LAUNCH_H

#include "libregul/ipc/supervision.h"

/* A failure is explained in the job's output, and exits with 125, 126 or 127. */
_Noreturn void launch_job(const struct regul_job_start *launch);

#endif
