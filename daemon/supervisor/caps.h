/* Checks a job against its caps on memory and on its log, which is the caller's standard output. */
#pragma once

#include "libregul/ipc/supervision.h"

/* Sets over_memory or over_log in the record if the job has passed that cap. Returns the time until the next
 * check is due, which is longer the further the job is from its caps. */
int64_t caps_check(const struct regul_job_start *launch, struct regul_record *record);

/* Once the job has ended, checks for the last time, cuts the log to its cap, and writes there which cap the
 * job has passed. */
void caps_finish(const struct regul_job_start *launch, struct regul_record *record);
