#include "daemon/queue/schema.h"

#include "libregul/ipc/requests.h"

_Static_assert(REGUL_JOB_WAITING == 0 && REGUL_JOB_QUEUED == 1 && REGUL_JOB_STARTED == 2 &&
                   REGUL_JOB_DONE == 3 && REGUL_JOB_SKIPPED == 7,
               "the SQL names the states by number");

/* A batch is one submission, and 'needs' lists the unfinished jobs that it must run after. Triggers keep the
 * totals in 'tally' and 'users', so that no query has to count a long queue. An environment often holds
 * secrets, so it is erased as soon as the last job of its batch has ended. */
const char schema_sql[] =
    "BEGIN;"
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
    "CREATE TABLE needs(job INTEGER, batch INTEGER, PRIMARY KEY(job, batch)) WITHOUT ROWID;"
    "CREATE INDEX needs_by_batch ON needs(batch);"
    "CREATE INDEX jobs_in_turn ON jobs(state, uid, held, priority DESC);"
    "CREATE INDEX jobs_by_user ON jobs(uid);"
    "CREATE INDEX jobs_by_batch ON jobs(batch, state);"
    "CREATE INDEX jobs_by_end ON jobs(ended_at_ns) WHERE ended_at_ns IS NOT NULL;"

    "CREATE TRIGGER job_changed AFTER UPDATE OF state ON jobs BEGIN"
    "  UPDATE tally SET jobs = jobs - 1 WHERE uid = old.uid AND state = old.state;"
    "  INSERT INTO tally VALUES(new.uid, new.state, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;"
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
    "PRAGMA user_version = 1;"
    "COMMIT";
