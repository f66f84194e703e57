#include "daemon/queue/store.h"

#include <string.h>
#include <unistd.h>

#include "daemon/queue/db.h"
#include "daemon/queue/job_files.h"
#include "daemon/queue/schema.h"

#define SHELL_PREFIX "/bin/sh\0-c"
#define DEPENDENCY_BYTES 32

#define SELECT_JOBS                                                                                          \
    "SELECT j.id, j.uid, state, held, priority, status, submitted_at_ns, started_at_ns, ended_at_ns,"        \
    " run_ns, cpu_ns, timeout_ns, command, after_jobs, folder"                                               \
    " FROM jobs j CROSS JOIN batches b ON b.id = j.batch "

/* Matches the user in the first parameter, or everybody, in a way that an index can serve. */
#define OF_USER " BETWEEN max(?1, 0) AND CASE WHEN ?1 < 0 THEN 4294967295 ELSE ?1 END"

static int64_t wall_clock_ns(void)
{
    return regul_clock_ns(CLOCK_REALTIME);
}

static int64_t batch_cost(const struct caller *caller, const struct regul_submit *submit)
{
    return (int64_t)(ROW_BYTES + submit->environment.size + strlen(submit->folder) + caller->groups.size +
                     regul_id_count(submit->after) * DEPENDENCY_BYTES);
}

/* Each job is charged for the --after list, because a listing repeats that list for each. */
static int64_t row_cost(const struct regul_submit *submit)
{
    return ROW_BYTES + (int64_t)submit->after.size;
}

int64_t store_cost(const struct caller *caller, const struct regul_submit *submit, int64_t jobs)
{
    return batch_cost(caller, submit) + (int64_t)submit->commands.size + jobs * row_cost(submit);
}

int64_t store_used_bytes(uid_t uid)
{
    return DB_RUN("SELECT bytes FROM users WHERE uid = ?", uid);
}

static int64_t add_batch(const struct caller *caller, const struct job_limits *limits,
                         const struct regul_submit *submit, int64_t jobs)
{
    sqlite3_stmt *insert =
        DB_QUERY("INSERT INTO batches VALUES(NULL, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?,"
                 " ?13, ?14, ?15, ?16, ?17, ?10, ?11, ?12)",
                 caller->uid, caller->gid, submit->token, jobs, submit->umask, submit->timeout_ns,
                 submit->memory_bytes, wall_clock_ns(), batch_cost(caller, submit), limits->nice,
                 submit->max_memory_bytes, submit->max_log_bytes);
    db_bind_bytes(insert, 13, (struct regul_bytes){submit->folder, strlen(submit->folder)});
    db_bind_bytes(insert, 14, submit->after);
    db_bind_bytes(insert, 15, caller->groups);
    db_bind_bytes(insert, 16, submit->environment);
    db_bind_bytes(
        insert, 17,
        (struct regul_bytes){(const char *)limits->resources, limits->count * sizeof *limits->resources});
    db_number(insert);
    return db_last_id();
}

/* Records what a batch must run after. Returns the state in which the batch's jobs begin. */
static enum regul_job_state add_dependencies(int64_t batch, struct regul_bytes after)
{
    enum regul_job_state result = REGUL_JOB_QUEUED;
    for (size_t i = 0; i < regul_id_count(after); i++) {
        int64_t id = regul_id_at(after, i);
        int64_t state = DB_RUN("SELECT state FROM jobs WHERE id = ?", id);
        if (state > REGUL_JOB_DONE) {
            DB_RUN("DELETE FROM needs WHERE batch = ?", batch);
            return REGUL_JOB_SKIPPED;
        }
        if (state < REGUL_JOB_DONE) {
            DB_RUN("INSERT OR IGNORE INTO needs VALUES(?, ?)", id, batch);
            result = REGUL_JOB_WAITING;
        }
    }
    return result;
}

int64_t store_add(const struct caller *caller, const struct job_limits *limits,
                  const struct regul_submit *submit, int64_t jobs)
{
    int64_t batch = add_batch(caller, limits, submit, jobs);
    enum regul_job_state state = add_dependencies(batch, submit->after);
    int64_t ended_at_ns = state == REGUL_JOB_SKIPPED ? wall_clock_ns() : 0;
    const char *line = NULL;
    for (int64_t i = 0; i < jobs; i++) {
        struct regul_bytes command = submit->commands, prefix = {0};
        if (submit->lines) {
            line = regul_next_string(submit->commands, line);
            command = (struct regul_bytes){line, strlen(line) + 1};
            prefix = (struct regul_bytes){SHELL_PREFIX, sizeof SHELL_PREFIX};
        }
        sqlite3_stmt *insert =
            DB_QUERY("INSERT INTO jobs(batch, uid, state, held, priority, bytes, ended_at_ns, command)"
                     " VALUES(?, ?, ?, ?, ?, ?, nullif(?, 0), CAST(? || ? AS BLOB))",
                     batch, caller->uid, state, submit->held, submit->priority,
                     (int64_t)command.size + row_cost(submit), ended_at_ns);
        db_bind_bytes(insert, 8, prefix);
        db_bind_bytes(insert, 9, command);
        db_number(insert);
    }
    int64_t first_id = db_last_id() - jobs + 1;
    DB_RUN("INSERT INTO tally VALUES(?1, ?2, ?3) ON CONFLICT(uid, state) DO UPDATE SET jobs = jobs + ?3",
           caller->uid, state, jobs);
    DB_RUN("INSERT INTO users VALUES(?1, ?2, 0) ON CONFLICT(uid) DO UPDATE SET bytes = bytes + ?2",
           caller->uid, store_cost(caller, submit, jobs));
    if (state == REGUL_JOB_SKIPPED)
        DB_RUN("UPDATE batches SET bytes = bytes - length(environment), environment = x'' WHERE id = ?",
               batch);
    return first_id;
}

bool store_find_submission(uid_t uid, int64_t token, struct regul_done *done)
{
    sqlite3_stmt *row = DB_QUERY("SELECT (SELECT min(id) FROM jobs WHERE batch = b.id), job_count"
                                 " FROM batches b WHERE uid = ? AND token = ?",
                                 uid, token);
    if (!db_step(row))
        return false;
    done->first_id = sqlite3_column_int64(row, 0);
    done->count = sqlite3_column_int64(row, 1);
    return true;
}

bool store_next_row(sqlite3_stmt *rows, struct regul_job *job)
{
    if (!db_step(rows))
        return false;
    *job = (struct regul_job){
        .id = sqlite3_column_int64(rows, 0),
        .uid = sqlite3_column_int64(rows, 1),
        .state = sqlite3_column_int(rows, 2),
        .held = sqlite3_column_int(rows, 3),
        .priority = sqlite3_column_int(rows, 4),
        .status = sqlite3_column_int(rows, 5),
        .submitted_at_ns = sqlite3_column_int64(rows, 6),
        .started_at_ns = sqlite3_column_int64(rows, 7),
        .ended_at_ns = sqlite3_column_int64(rows, 8),
        .run_ns = sqlite3_column_int64(rows, 9),
        .cpu_ns = sqlite3_column_int64(rows, 10),
        .timeout_ns = sqlite3_column_int64(rows, 11),
        .command = db_bytes(rows, 12),
        .after = db_bytes(rows, 13),
        .folder = db_text(rows, 14),
    };
    return true;
}

bool store_get(int64_t id, struct regul_job *job)
{
    return store_next_row(DB_QUERY(SELECT_JOBS "WHERE j.id = ?", id), job);
}

sqlite3_stmt *store_list(int64_t uid, int64_t after_id)
{
    return uid == EVERYBODY
               ? DB_QUERY(SELECT_JOBS "WHERE j.id > ? ORDER BY j.id", after_id)
               : DB_QUERY(SELECT_JOBS "WHERE j.uid = ? AND j.id > ? ORDER BY j.id", uid, after_id);
}

sqlite3_stmt *store_list_state(int64_t uid, enum regul_job_state state)
{
    return DB_QUERY(SELECT_JOBS "WHERE state = ?2 AND j.uid" OF_USER
                                " ORDER BY j.uid, held, priority DESC, j.id",
                    uid, state);
}

int64_t store_next_unfinished(uid_t uid, int64_t after_id)
{
    return DB_RUN("SELECT id FROM jobs INDEXED BY jobs_by_user"
                  " WHERE uid = ? AND id > ? AND state < " SQL_DONE " ORDER BY id",
                  uid, after_id);
}

int64_t store_first_needed(int64_t id)
{
    return DB_RUN("SELECT job FROM needs WHERE batch = (SELECT batch FROM jobs WHERE id = ?) ORDER BY job",
                  id);
}

int64_t store_count(int64_t uid, enum regul_job_state first, enum regul_job_state last)
{
    return DB_RUN("SELECT sum(jobs) FROM tally WHERE uid" OF_USER " AND state BETWEEN ?2 AND ?3", uid, first,
                  last);
}

int64_t store_next_queued_user(int64_t after_uid)
{
    return DB_RUN("SELECT uid + 1 FROM tally t WHERE uid > ? AND state = " SQL_QUEUED
                  " AND jobs > 0 AND NOT EXISTS(SELECT 1 FROM users WHERE uid IN (t.uid, -1) AND"
                  " drained) ORDER BY uid",
                  after_uid) -
           1;
}

int store_count_ready(uid_t uid, int most, int64_t *first_id)
{
    sqlite3_stmt *rows = DB_QUERY("SELECT id FROM jobs WHERE state = " SQL_QUEUED
                                  " AND uid = ? AND held = 0 ORDER BY priority DESC, id LIMIT ?",
                                  uid, most);
    int count = 0;
    while (db_step(rows))
        if (count++ == 0)
            *first_id = sqlite3_column_int64(rows, 0);
    return count;
}

bool store_get_launch(int64_t id, struct stored_job *job)
{
    sqlite3_stmt *row = DB_QUERY(
        "SELECT j.uid, gid, umask, timeout_ns, command, environment, group_ids, folder, priority, held,"
        " cancelled, memory_bytes, limits, nice, max_memory_bytes, max_log_bytes"
        " FROM jobs j JOIN batches b ON b.id = j.batch WHERE j.id = ?",
        id);
    if (!db_step(row))
        return false;
    *job = (struct stored_job){
        .launch.id = id,
        .launch.uid = sqlite3_column_int64(row, 0),
        .launch.gid = sqlite3_column_int64(row, 1),
        .launch.umask = sqlite3_column_int(row, 2),
        .launch.timeout_ns = sqlite3_column_int64(row, 3),
        .launch.command = db_bytes(row, 4),
        .launch.environment = db_bytes(row, 5),
        .launch.groups = db_bytes(row, 6),
        .launch.folder = db_text(row, 7),
        .priority = sqlite3_column_int(row, 8),
        .held = sqlite3_column_int(row, 9),
        .cancelled = sqlite3_column_int(row, 10),
        .memory_bytes = sqlite3_column_int64(row, 11),
        .launch.limits = db_bytes(row, 12),
        .launch.nice = sqlite3_column_int(row, 13),
        .launch.max_memory_bytes = sqlite3_column_int64(row, 14),
        .launch.max_log_bytes = sqlite3_column_int64(row, 15),
    };
    return true;
}

void store_set_started(int64_t id, bool started)
{
    DB_RUN("UPDATE jobs SET state = ?, started_at_ns = ? WHERE id = ?",
           started ? REGUL_JOB_STARTED : REGUL_JOB_QUEUED, started ? wall_clock_ns() : 0, id);
}

void store_set_held(int64_t id, bool held)
{
    DB_RUN("UPDATE jobs SET held = ? WHERE id = ?", held, id);
}

void store_set_cancelled(int64_t id)
{
    DB_RUN("UPDATE jobs SET cancelled = 1 WHERE id = ?", id);
}

static void queue_dependents(int64_t id)
{
    DB_RUN("UPDATE jobs INDEXED BY jobs_by_batch SET state = " SQL_QUEUED " WHERE state = " SQL_WAITING
           " AND batch IN (SELECT batch FROM needs n WHERE job = ?1 AND NOT EXISTS("
           "SELECT 1 FROM needs WHERE batch = n.batch AND job != ?1))",
           id);
    DB_RUN("DELETE FROM needs WHERE job = ?", id);
}

static void skip_dependents(int64_t id)
{
    DB_RUN("WITH RECURSIVE doomed(batch) AS (SELECT batch FROM needs WHERE job = ?1 UNION SELECT n.batch"
           " FROM doomed d CROSS JOIN jobs j ON j.batch = d.batch CROSS JOIN needs n ON n.job = j.id)"
           " UPDATE jobs INDEXED BY jobs_by_batch SET state = " SQL_SKIPPED ", held = 0, ended_at_ns = ?2"
           " WHERE batch IN doomed AND state = " SQL_WAITING,
           id, wall_clock_ns());
}

void store_finish(int64_t id, enum regul_job_state state, const struct regul_record *record)
{
    struct regul_record none = {.status = -1, .ended_at_ns = wall_clock_ns()};
    record = record ? record : &none;
    DB_RUN("UPDATE jobs SET state = ?, held = 0, status = ?, ended_at_ns = ?, run_ns = ?, cpu_ns = ?"
           " WHERE id = ?",
           state, record->status, record->ended_at_ns, record->run_ns, record->cpu_ns, id);
    if (!DB_RUN("SELECT 1 FROM needs WHERE job = ?", id))
        return;
    if (state == REGUL_JOB_DONE)
        queue_dependents(id);
    else
        skip_dependents(id);
}

void store_finish_unknown(int64_t id)
{
    DB_RUN("UPDATE jobs SET held = 1 WHERE state = " SQL_WAITING
           " AND batch IN (SELECT batch FROM needs WHERE job = ?)",
           id);
    queue_dependents(id);
    store_finish(id, REGUL_JOB_LOST, NULL);
}

int64_t store_last_id(void)
{
    return db_number(db_query("SELECT max(seq) FROM sqlite_sequence WHERE name = 'jobs'", NULL, 0));
}

void store_set_last_id(int64_t id)
{
    db_number(db_query("DELETE FROM sqlite_sequence WHERE name = 'jobs'", NULL, 0));
    DB_RUN("INSERT INTO sqlite_sequence VALUES('jobs', ?)", id);
}

void store_set_drained(int64_t uid, bool drained)
{
    DB_RUN("INSERT INTO users VALUES(?1, 0, ?2) ON CONFLICT(uid) DO UPDATE SET drained = ?2", uid, drained);
}

bool store_is_drained(int64_t uid)
{
    return DB_RUN("SELECT 1 FROM users WHERE uid IN (?, -1) AND drained", uid);
}

int store_delete_ended(int64_t uid, int64_t before_ns)
{
    int64_t ids[500];
    int count = 0;
    sqlite3_stmt *rows = DB_QUERY(
        "SELECT id FROM jobs INDEXED BY jobs_by_end WHERE ended_at_ns < ?2 AND uid" OF_USER, uid, before_ns);
    while (count < (int)REGUL_COUNT(ids) && db_step(rows))
        ids[count++] = sqlite3_column_int64(rows, 0);
    sqlite3_reset(rows);
    for (int i = 0; i < count; i++) {
        unlink(job_path(JOB_LOG, ids[i]).text); /* first, since that frees space on a full disk */
        DB_RUN("DELETE FROM jobs WHERE id = ?", ids[i]);
    }
    return count;
}
