/* The queue's rows. Changes belong between db_begin and db_commit. What a reader returns points into the
 * database, and is valid until the next call. */
#ifndef REGUL_DAEMON_QUEUE_STORE_H
#define REGUL_DAEMON_QUEUE_STORE_H

#include <sqlite3.h>

#include "libregul/ipc/requests.h"
#include "libregul/ipc/supervision.h"

/* In place of a uid. */
#define EVERYBODY (-1)

/* Who is asking, as the kernel says. */
struct caller {
    uid_t uid;
    gid_t gid;
    struct regul_bytes groups;
};

/* What a submission would cost of its owner's allowance, and what the owner has used. */
int64_t store_cost(const struct caller *caller, const struct regul_submit *submit, int64_t jobs);
int64_t store_bytes(uid_t uid);

/* Returns the first job's number. The others follow it. The jobs that they come after must exist. */
int64_t store_add(const struct caller *caller, const struct regul_submit *submit, int64_t jobs);

/* Fills in an earlier submission with this token, if there was one. */
bool store_find_token(uid_t uid, int64_t token, struct regul_done *done);

bool store_get(int64_t id, struct regul_job *job);

/* Both give rows for store_row: by number from after an id, and by turn within a state. */
sqlite3_stmt *store_list(int64_t uid, int64_t after_id);
sqlite3_stmt *store_list_state(int64_t uid, enum regul_job_state state);
bool store_row(sqlite3_stmt *rows, struct regul_job *job);

/* Returns the user's next unfinished job after an id, or 0. */
int64_t store_next_unfinished(uid_t uid, int64_t after_id);

int64_t store_count(int64_t uid, enum regul_job_state first, enum regul_job_state last);

/* Returns the next user after this one who has queued jobs and is not drained, or -1. */
int64_t store_next_user(int64_t after_uid);

/* Counts the user's jobs that could start, up to most, and names the first. */
int store_ready(uid_t uid, int most, int64_t *first_id);

/* A job as its keeper and the scheduler need it. */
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

/* Also queues or skips the jobs that come after it. record may be NULL. */
void store_finish(int64_t id, enum regul_job_state state, const struct regul_record *record);

void store_set_drained(int64_t uid, bool drained);
bool store_is_drained(int64_t uid);

/* Deletes some jobs that ended before a time, and their logs. Returns how many. */
int store_forget(int64_t uid, int64_t before_ns);

/* Names a job's file within the state folder: "logs", "records" or "keepers". */
struct job_path {
    char text[48];
};
struct job_path store_path(const char *folder, int64_t id);

#endif
