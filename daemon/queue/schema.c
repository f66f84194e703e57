#include "daemon/queue/schema.h"

#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/ipc/requests.h"

_Static_assert(REGUL_JOB_WAITING == 0 && REGUL_JOB_QUEUED == 1 && REGUL_JOB_STARTED == 2 &&
                   REGUL_JOB_DONE == 3 && REGUL_JOB_SKIPPED == 7 && REGUL_JOB_LOST == 8 &&
                   REGUL_JOB_STATES == 11,
               "the SQL names the states by number");

/* A batch is one submission, and 'needs' lists the unfinished jobs that it must run after. Do not change the
 * order of these tables: salvage.c relies on their root pages. */
static const char job_tables_1[] =
    "CREATE TABLE users(uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL DEFAULT 0,"
    "  drained INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE tally(uid INTEGER, state INTEGER, jobs INTEGER NOT NULL, PRIMARY KEY(uid, state))"
    "  WITHOUT ROWID;"
    "CREATE TABLE batches(id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, gid INTEGER NOT NULL, token INTEGER,"
    "  job_count INTEGER NOT NULL, umask INTEGER NOT NULL, timeout_ns INTEGER NOT NULL,"
    "  memory_bytes INTEGER NOT NULL, submitted_at_ns INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    "  folder BLOB NOT NULL, after_jobs BLOB NOT NULL, group_ids BLOB NOT NULL, environment BLOB NOT NULL,"
    "  UNIQUE(uid, token));"
    "CREATE TABLE jobs(id INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL, uid INTEGER NOT NULL,"
    "  state INTEGER NOT NULL, held INTEGER NOT NULL, priority INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    "  cancelled INTEGER NOT NULL DEFAULT 0, status INTEGER NOT NULL DEFAULT -1, started_at_ns INTEGER,"
    "  ended_at_ns INTEGER, run_ns INTEGER, cpu_ns INTEGER, command BLOB NOT NULL);"
    "CREATE TABLE needs(job INTEGER, batch INTEGER, PRIMARY KEY(job, batch)) WITHOUT ROWID;";

/* Triggers keep the totals in 'tally' and 'users', so that no query has to count a long queue. An environment
 * often holds secrets, so it is erased as soon as the last job of its batch has ended. */
static const char rest_1[] =
    "CREATE INDEX needs_by_batch ON needs(batch);"
    "CREATE INDEX jobs_in_turn ON jobs(state, uid, held, priority DESC);"
    "CREATE INDEX jobs_by_user ON jobs(uid);"
    "CREATE INDEX jobs_by_batch ON jobs(batch, state);"
    "CREATE INDEX jobs_by_end ON jobs(ended_at_ns) WHERE ended_at_ns IS NOT NULL;"

    "CREATE TRIGGER job_changed AFTER UPDATE OF state ON jobs BEGIN"
    "  UPDATE tally SET jobs = jobs - 1 WHERE uid = old.uid AND state = old.state;"
    "  INSERT INTO tally VALUES(new.uid, new.state, 1) ON CONFLICT(uid, state) DO UPDATE SET jobs = jobs + 1;"
    "END;"
    "CREATE TRIGGER batch_ended AFTER UPDATE OF state ON jobs"
    "  WHEN NOT EXISTS(SELECT 1 FROM jobs WHERE batch = new.batch AND state < " SQL_DONE ") BEGIN"
    "  UPDATE batches SET bytes = bytes - length(environment), environment = x'' WHERE id = new.batch;"
    "  DELETE FROM needs WHERE batch = new.batch;"
    "END;"
    "CREATE TRIGGER job_forgotten AFTER DELETE ON jobs BEGIN"
    "  UPDATE tally SET jobs = jobs - 1 WHERE uid = old.uid AND state = old.state;"
    "  UPDATE users SET bytes = bytes - old.bytes WHERE uid = old.uid;"
    "  DELETE FROM batches WHERE id = old.batch AND NOT EXISTS(SELECT 1 FROM jobs WHERE batch = old.batch);"
    "END;"
    "CREATE TRIGGER batch_shrunk AFTER UPDATE OF bytes ON batches BEGIN"
    "  UPDATE users SET bytes = bytes - old.bytes + new.bytes WHERE uid = old.uid;"
    "END;"
    "CREATE TRIGGER batch_forgotten AFTER DELETE ON batches BEGIN"
    "  UPDATE users SET bytes = bytes - old.bytes WHERE uid = old.uid;"
    "END;"
    "PRAGMA user_version = 1";

static const char job_tables_2[] = "ALTER TABLE batches ADD limits BLOB NOT NULL DEFAULT x'';"
                                   "ALTER TABLE batches ADD nice INTEGER NOT NULL DEFAULT 0;"
                                   "ALTER TABLE batches ADD max_memory_bytes INTEGER NOT NULL DEFAULT 0;"
                                   "ALTER TABLE batches ADD max_log_bytes INTEGER NOT NULL DEFAULT 0;"
                                   "PRAGMA user_version = 2";

static const char rest_2[] =
    "CREATE TABLE usage(uid INTEGER, day INTEGER, program BLOB, runs INTEGER NOT NULL, run_s REAL NOT NULL,"
    "  saved_s REAL NOT NULL, uncompared_s REAL NOT NULL, freed_s REAL NOT NULL, recovered_s REAL NOT NULL,"
    "  PRIMARY KEY(uid, day, program)) WITHOUT ROWID";

static const struct {
    const char *job_tables, *rest;
} versions[SCHEMA_VERSION] = {{job_tables_1, rest_1}, {job_tables_2, rest_2}};

static int take_number(void *number, int columns, char **values, char **names)
{
    (void)names;
    if (number && columns > 0 && values[0])
        *(int64_t *)number = strtoll(values[0], NULL, 10);
    return 0;
}

int schema_execute(sqlite3 *db, const char *sql, int64_t *number)
{
    return sqlite3_exec(db, sql, take_number, number, NULL);
}

int schema_upgrade(sqlite3 *db, int64_t from, int64_t to)
{
    int result = SQLITE_OK;
    for (int64_t version = from; version < to && result == SQLITE_OK; version++) {
        const char *steps[] = {"BEGIN", versions[version].job_tables, versions[version].rest, "COMMIT"};
        for (size_t i = 0; i < REGUL_COUNT(steps) && result == SQLITE_OK; i++)
            result = schema_execute(db, steps[i], NULL);
    }
    return result;
}

int schema_create_job_tables(sqlite3 *db)
{
    int result = SQLITE_OK;
    for (int version = 0; version < SCHEMA_VERSION && result == SQLITE_OK; version++)
        result = schema_execute(db, versions[version].job_tables, NULL);
    return result;
}
