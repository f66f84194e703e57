#include "daemon/queue/db.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/queue/schema.h"
#include "libregul/base/message.h"
#include "libregul/ipc/requests.h"

#define JOURNAL_FILE REGUL_QUEUE_FILE "-wal"
#define COPY_FILE REGUL_QUEUE_FILE ".new"
#define RESERVE_FILE "reserve"
#define RESERVE_BYTES (1 << 20)

static sqlite3 *db;
static bool is_system, is_serving;
static struct stat queue_file, journal_file; /* as they were opened */

static char error[256];
static int error_code;
static bool failed, may_use_reserve;

static struct {
    const char *sql;
    sqlite3_stmt *statement;
} prepared[64];

/* The statements are fixed, so SQLITE_ERROR means that a table is missing. */
static bool is_damage(int code)
{
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
}

const char *db_advice(void)
{
    if (is_damage(error_code))
        return is_system ? "The queue is damaged. Stop the daemon, and run 'reguld --system --recover' as "
                           "root to save what can be read."
                         : "The queue is damaged. Stop the daemon, and run 'reguld --recover' to save what "
                           "can be read.";
    if (error_code == SQLITE_FULL)
        return "Free some space, as with 'regul jobs --clear', and try again.";
    if (error_code == SQLITE_MISMATCH)
        return "Upgrade regul, or move that file away.";
    if (error_code == SQLITE_BUSY)
        return "Close the program that has it open.";
    return "Check the disk, its quota and the file's permissions, and see 'regul jobs' before you try again.";
}

static void fail(int code, const char *why)
{
    static bool damage_logged;
    if (failed)
        return;
    snprintf(error, sizeof error, "%s", why);
    error_code = code;
    failed = true;
    if (is_serving && is_damage(code) && !damage_logged) {
        regul_message("cannot use the queue: %s. %s", error, db_advice());
        damage_logged = true;
    }
}

static void fail_with_errno(int number)
{
    fail(number == ENOSPC ? SQLITE_FULL : SQLITE_IOERR,
         number == ENOSPC ? "the disk is full" : strerror(number));
}

static void check(int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    fail(result, result == sqlite3_errcode(db) ? sqlite3_errmsg(db) : sqlite3_errstr(result));
    if (may_use_reserve && (result == SQLITE_FULL || result == SQLITE_IOERR))
        unlink(RESERVE_FILE);
}

static void execute(const char *sql)
{
    if (!failed)
        check(sqlite3_exec(db, sql, NULL, NULL, NULL));
}

static void reset_statements(void)
{
    for (size_t i = 0; prepared[i].sql; i++)
        sqlite3_reset(prepared[i].statement);
}

static void disconnect(void)
{
    for (size_t i = 0; i < REGUL_COUNT(prepared); i++)
        sqlite3_finalize(prepared[i].statement);
    memset(prepared, 0, sizeof prepared);
    sqlite3_close(db);
}

/* With an exclusive lock the write-ahead log needs no shared memory, so it works on a network file system. */
static void connect_to_file(void)
{
    int result = sqlite3_open_v2(REGUL_QUEUE_FILE, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
    check(result);
    execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;"
            "PRAGMA user_version"); /* the first read opens the write-ahead log */
    queue_file = journal_file = (struct stat){0};
    stat(REGUL_QUEUE_FILE, &queue_file);
    stat(JOURNAL_FILE, &journal_file);
}

static void check_pages(void)
{
    sqlite3_stmt *report = db_query("PRAGMA quick_check(1)", NULL, 0);
    if (!db_step(report))
        return;
    const char *text = db_text(report, 0), *last_line = strrchr(text, '\n');
    if (strcmp(text, "ok") != 0)
        fail(SQLITE_CORRUPT, last_line ? last_line + 1 : text);
}

const char *db_open(bool system)
{
    is_system = system;
    may_use_reserve = true;
    connect_to_file();
    int64_t version = db_number(db_query("PRAGMA user_version", NULL, 0));
    if (version > SCHEMA_VERSION)
        fail(SQLITE_MISMATCH, "a later release of regul wrote it");
    if (version < 0 || (version == 0 && db_number(db_query("SELECT count(*) FROM sqlite_master", NULL, 0))))
        fail(SQLITE_CORRUPT, "it has no version");
    check_pages();
    reset_statements();
    if (!failed)
        check(schema_upgrade(db, version, SCHEMA_VERSION));
    execute("SELECT 1 FROM users, tally, batches, jobs, needs, usage LIMIT 0");
    is_serving = !failed;
    return db_take_error();
}

void db_close(void)
{
    db_keep_in_place();
    disconnect();
}

static void write_copy(void)
{
    if (failed)
        return;
    sqlite3 *copy;
    unlink(COPY_FILE);
    int result = sqlite3_open(COPY_FILE, &copy);
    sqlite3_exec(copy, "PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
    sqlite3_backup *backup = result == SQLITE_OK ? sqlite3_backup_init(copy, "main", db, "main") : NULL;
    result = backup ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN;
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    if (result != SQLITE_DONE) {
        fail(result, sqlite3_errstr(result));
        unlink(COPY_FILE);
    }
}

int db_copy(void)
{
    reset_statements();
    write_copy();
    int fd = failed ? -1 : open(COPY_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail_with_errno(errno);
    unlink(COPY_FILE);
    return fd;
}

static bool is_in_place(const char *name, const struct stat *opened)
{
    struct stat now;
    if (stat(name, &now) < 0)
        return errno != ENOENT;
    return now.st_dev == opened->st_dev && now.st_ino == opened->st_ino;
}

/* SQLite would go on writing to files that no later daemon finds. */
static void keep_in_place(void)
{
    bool queue_in_place = is_in_place(REGUL_QUEUE_FILE, &queue_file);
    if (failed || (queue_in_place && is_in_place(JOURNAL_FILE, &journal_file)))
        return;
    write_copy();
    if (failed)
        return;
    char aside[64];
    snprintf(aside, sizeof aside, REGUL_QUEUE_FILE ".%lld-found", (long long)time(NULL));
    bool replaced = !queue_in_place && rename(REGUL_QUEUE_FILE, aside) == 0;
    unlink(JOURNAL_FILE);
    if (rename(COPY_FILE, REGUL_QUEUE_FILE) < 0) {
        fail_with_errno(errno);
        return;
    }
    disconnect();
    connect_to_file();
    if (replaced)
        regul_message(
            "the queue's file was replaced, so the daemon has written its own again, and kept the other as "
            "%s. To use that one, stop the daemon and give it to 'reguld --restore'",
            aside);
    else
        regul_message("the queue's file was deleted, so the daemon has written it again");
}

void db_keep_in_place(void)
{
    reset_statements();
    keep_in_place();
    db_take_error();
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

void db_bind_real(sqlite3_stmt *statement, int parameter, double number)
{
    if (!failed)
        check(sqlite3_bind_double(statement, parameter, number));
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

const char *db_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

int64_t db_last_id(void)
{
    return sqlite3_last_insert_rowid(db);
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
        fail_with_errno(problem);
    }
}

void db_begin(bool grows)
{
    reset_statements();
    keep_in_place();
    may_use_reserve = !grows;
    if (grows)
        ensure_reserve();
    execute("BEGIN");
}

const char *db_commit(void)
{
    reset_statements();
    execute("COMMIT");
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    keep_in_place();
    return db_take_error();
}

const char *db_take_error(void)
{
    reset_statements();
    bool had_failed = failed;
    failed = false;
    return had_failed ? error : NULL;
}
