/* The files that each job has in the state folder, which must be the current folder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum job_file {
    JOB_LOG,
    JOB_RECORD,
    JOB_SOCKET, /* its supervisor's */
    JOB_FILE_KINDS,
};

struct job_path {
    char text[48];
};
struct job_path job_path(enum job_file kind, int64_t id);

/* Creates those of the three folders that are missing. Returns 0 or -errno. */
int job_files_make_folders(void);

/* Visits the number of each job that has such a file. */
void job_files_each(enum job_file kind, void (*visit)(enum job_file kind, int64_t id, void *context),
                    void *context);

/* Creates an empty log for writing. A log that is already there belongs to a job of an earlier queue, and is
 * renamed to ID.old. Returns the descriptor or -errno. */
int job_files_create_log(int64_t id);

/* Opens a log for reading. Returns the descriptor, -EPERM if the file is not this user's, or another -errno.
 */
int job_files_open_log(int64_t id, uid_t owner);
