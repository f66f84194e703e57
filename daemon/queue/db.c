#include "daemon/queue/db.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/queue/schema.h"
#include "libregul/ipc/requests.h"

#define RESERVE_FILE "reserve"
#define RESERVE_BYTES (1 << 20)

static sqlite3 *db;
static char error[256];
static bool failed, may_use_reserve;

static struct {
    const char *sql;
    sqlite3_stmt *statement;
} prepared[64];

static void fail(const char *why)
{
    if (!failed)
        snprintf(error, sizeof error, "%s", why);
    failed = true;
}

static void check(int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    fail(sqlite3_errmsg(db));
    if (may_use_reserve && (result == SQLITE_FULL || result == SQLITE_IOERR))
        unlink(RESERVE_FILE);
}

static void execute(const char *sql)
{
    if (!failed)
        check(sqlite3_exec(db, sql, NULL, NULL, NULL));
}

/* With an exclusive lock the write-ahead log needs no shared memory, so it works on a network file system. */
const char *db_open(void)
{
    check(sqlite3_open_v2(REGUL_QUEUE_FILE, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL));
    execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON");
    int64_t version = db_number(db_query("PRAGMA user_version", NULL, 0));
    if (version > SCHEMA_VERSION)
        fail("a later release of regul wrote it");
    if (version == 0)
        execute(schema_sql);
    return db_take_error();
}

void db_close(void)
{
    for (size_t i = 0; i < REGUL_COUNT(prepared); i++)
        sqlite3_finalize(prepared[i].statement);
    sqlite3_close(db);
}

sqlite3_stmt *db_query(const char *sql, const int64_t *numbers, size_t count)
{
    size_t slot = 0;
    while (prepared[slot].sql && prepared[slot].sql != sql)
        slot++;
    assert(slot + 1 < REGUL_COUNT(prepared));
    if (!failed && !prepared[slot].statement)
        check(sqlite3_prepare_v2(db, sql, -1, &prepared[slot].statement, NULL));
    if (failed)
        return NULL;
    prepared[slot].sql = sql;
    sqlite3_stmt *statement = prepared[slot].statement;
    sqlite3_reset(statement);
    for (size_t i = 0; i < count; i++)
        check(sqlite3_bind_int64(statement, (int)i + 1, numbers[i]));
    return statement;
}

void db_bind_bytes(sqlite3_stmt *statement, int parameter, struct regul_bytes bytes)
{
    if (!failed)
        check(sqlite3_bind_blob64(statement, parameter, bytes.size ? bytes.data : "", bytes.size,
                                  SQLITE_STATIC));
}

bool db_step(sqlite3_stmt *statement)
{
    if (failed)
        return false;
    int result = sqlite3_step(statement);
    check(result);
    return result == SQLITE_ROW;
}

int64_t db_number(sqlite3_stmt *statement)
{
    int64_t number = db_step(statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

struct regul_bytes db_bytes(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    return (struct regul_bytes){data ? data : "", sqlite3_column_bytes(statement, column)};
}

int64_t db_last_id(void)
{
    return sqlite3_last_insert_rowid(db);
}

static void reset_statements(void)
{
    for (size_t i = 0; prepared[i].sql; i++)
        sqlite3_reset(prepared[i].statement);
}

static void ensure_reserve(void)
{
    if (access(RESERVE_FILE, F_OK) == 0)
        return;
    int fd = open(RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int problem = fd < 0 ? errno : posix_fallocate(fd, 0, RESERVE_BYTES);
    if (fd >= 0)
        close(fd);
    if (problem) {
        unlink(RESERVE_FILE);
        fail(problem == ENOSPC ? "the disk is full" : strerror(problem));
    }
}

void db_begin(bool adds_jobs)
{
    reset_statements();
    may_use_reserve = !adds_jobs;
    if (adds_jobs)
        ensure_reserve();
    execute("BEGIN");
}

const char *db_commit(void)
{
    reset_statements();
    execute("COMMIT");
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return db_take_error();
}

const char *db_take_error(void)
{
    reset_statements();
    bool had_failed = failed;
    failed = false;
    return had_failed ? error : NULL;
}
