/* Runs a shell command or a STREAM kernel, detached from the terminal. Each has a supervisor process, which
 * ends the workload and all its descendants on request, or when regul dies. */
#pragma once

#include <sys/types.h>

#include "lab/stream.h"

/* Memory that regul, the supervisor and the STREAM kernel share. */
struct lab_workload_shared {
    struct lab_stream_link link;
    int status;          /* the wait status of the first process */
    char last_line[200]; /* the last line of standard error; read both only after the workload has ended */
};

struct lab_workload {
    pid_t pid; /* the supervisor's, or 0 once it has ended */
    bool stopped;
    struct lab_workload_shared *shared;
};

/* Forks the supervisor for the command, or for the stream if command is NULL. The work does not start until
 * lab_workload_begin, so that counters can be attached first. */
bool lab_workload_prepare(struct lab_workload *workload, const char *command, const struct lab_stream *stream,
                          char problem[static LAB_PROBLEM_SIZE]);

void lab_workload_begin(const struct lab_workload *workload);

/* Asks the supervisor to send SIGTERM, and SIGKILL a second later. It does not wait. */
void lab_workload_stop(struct lab_workload *workload);

/* Returns whether the workload is still running. */
bool lab_workload_poll(struct lab_workload *workload);

/* Stops the workload, waits for it to end, and frees it. Also accepts a zeroed one. */
void lab_workload_free(struct lab_workload *workload);
