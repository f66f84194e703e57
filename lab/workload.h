/* A shell command or a kernel that runs apart from the terminal. A small process of its own watches over it,
 * and ends it with all its descendants when asked to, or when regul dies. */
#ifndef REGUL_LAB_WORKLOAD_H
#define REGUL_LAB_WORKLOAD_H

#include <sys/types.h>

#include "lab/stream.h"

/* Shared with the watcher and the kernel. */
struct lab_board {
    struct lab_stream_link link;
    int status;          /* of the first process, as waitpid gives it; valid once the workload has ended */
    char last_line[200]; /* of standard error, likewise */
};

struct lab_workload {
    pid_t pid; /* of the watcher, from which all else descends; 0 once it has ended */
    bool stopped;
    struct lab_board *board;
};

/* Makes the watcher, for a command or else for the stream. Counters can be attached before the work begins.
 */
bool lab_workload_prepare(struct lab_workload *workload, const char *command, const struct lab_stream *stream,
                          char problem[static LAB_PROBLEM_SIZE]);

void lab_workload_begin(const struct lab_workload *workload);

/* Has SIGTERM sent, and SIGKILL a second later. It does not wait. */
void lab_workload_stop(struct lab_workload *workload);

/* Returns whether it still runs. */
bool lab_workload_poll(struct lab_workload *workload);

/* Stops it, waits for its end and frees it. It may be zeroed. */
void lab_workload_free(struct lab_workload *workload);

#endif
