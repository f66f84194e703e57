/* Reads and writes the jobs in the queue. Main thread only. Make changes between db_begin and db_commit.
 * Returned strings and bytes point into SQLite's memory, and are valid until the next call. */
#pragma once

#include <sqlite3.h>
#include <sys/resource.h>

#include "libregul/ipc/requests.h"
#include "libregul/ipc/supervision.h"

/* Stands for all users where a uid has the type int64_t. */
#define EVERYBODY (-1)

/* The uid that stands for all jobs of the system's daemon, or of the caller's own. */
static inline int64_t store_whole_queue(bool system)
{
    return system ? EVERYBODY : (int64_t)geteuid();
}

/* A client's credentials, as the kernel reports them. */
struct caller {
    uid_t uid;
    gid_t gid;
    pid_t pid; /* 0 if it is outside the daemon's pid namespace */
    struct regul_bytes groups;
};

/* What a job takes over from its submitter's process. */
struct job_limits {
    struct rlimit64 resources[RLIM_NLIMITS];
    int count; /* 0 if they are unknown, and the nice value too */
    int nice;
};

/* The bytes that a submission would count toward queue-size, and those that a user has used. */
int64_t store_cost(const struct caller *caller, const struct regul_submit *submit, int64_t jobs);
int64_t store_used_bytes(uid_t uid);

/* Returns the first job's id; the others are consecutive. The jobs in submit->after must exist. */
int64_t store_add(const struct caller *caller, const struct job_limits *limits,
                  const struct regul_submit *submit, int64_t jobs);

/* Finds an earlier submission with this token, so that a client that retries adds no jobs twice. */
bool store_find_submission(uid_t uid, int64_t token, struct regul_done *done);

bool store_get(int64_t id, struct regul_job *job);

/* Both return rows for store_next_row: the first by id, the second by user and then in starting order. */
sqlite3_stmt *store_list(int64_t uid, int64_t after_id);
sqlite3_stmt *store_list_state(int64_t uid, enum regul_job_state state);
bool store_next_row(sqlite3_stmt *rows, struct regul_job *job);

/* Returns the user's next unfinished job after an id, or 0. */
int64_t store_next_unfinished(uid_t uid, int64_t after_id);

/* Returns the first of the unfinished jobs that this one waits for. */
int64_t store_first_needed(int64_t id);

int64_t store_count(int64_t uid, enum regul_job_state first, enum regul_job_state last);

/* Returns the next user after this one who has queued jobs and is not drained, or -1. */
int64_t store_next_queued_user(int64_t after_uid);

/* Counts the user's jobs that could start, up to most, and sets the id of the first. */
int store_count_ready(uid_t uid, int most, int64_t *first_id);

/* A job as its supervisor and the scheduler need it. */
struct stored_job {
    struct regul_job_start launch;
    int priority;
    bool held, cancelled;
    int64_t memory_bytes;
};
bool store_get_launch(int64_t id, struct stored_job *job);

void store_set_started(int64_t id, bool started);
void store_set_held(int64_t id, bool held);
void store_set_cancelled(int64_t id);

/* Also queues or skips the jobs that were waiting for it. record may be NULL. */
void store_finish(int64_t id, enum regul_job_state state, const struct regul_record *record);

/* Ends a job that may well have succeeded as lost. The jobs that were waiting for it are held, and not
 * skipped. */
void store_finish_unknown(int64_t id);

/* The last number that has been given to a job. */
int64_t store_last_id(void);
void store_set_last_id(int64_t id);

void store_set_drained(int64_t uid, bool drained);
bool store_is_drained(int64_t uid);

/* Deletes up to 500 jobs that ended before a time, and their logs. Returns how many. */
int store_delete_ended(int64_t uid, int64_t before_ns);
