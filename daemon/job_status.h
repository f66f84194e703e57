/* Adds to a job from the queue what only the running daemon knows, such as why the job waits. Main thread
 * only. */
#pragma once

#include "libregul/ipc/requests.h"

/* It takes the state lock. The job's texts are valid until the next call. */
void job_status_complete(struct regul_job *job);
