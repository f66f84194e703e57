#include "daemon/queue/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/queue/job_files.h"
#include "daemon/queue/numbers.h"
#include "daemon/queue/schema.h"
#include "daemon/queue/store.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/ipc/requests.h"

#define SOURCE "salvage-source.db" /* a copy, since SQLite may write to a database that it opens */
#define TARGET "salvage-target.db"

#define PAGE_BYTES 4096
#define PAGE_COUNT_OFFSET 28 /* in SQLite's header. If the count is 0, SQLite goes by the file's size */
#define MAX_PROBED_ID 20000000

/* A job that has lost its submission cannot run, but its command and its log are still of use. A job that
 * waits for one whose outcome is now unknown is held. */
static const char mend_sql[] =
    "DELETE FROM jobs WHERE substr(command, -1) IS NOT x'00' OR state NOT BETWEEN 0 AND " SQL_LAST_STATE ";"
    "DELETE FROM batches WHERE substr(environment, -1) NOT IN (x'', x'00')"
    "  OR EXISTS(SELECT 1 FROM jobs WHERE batch = batches.id AND uid != batches.uid);"
    "UPDATE jobs SET state = " SQL_LOST ", held = 0, ended_at_ns = strftime('%s', 'now') * 1000000000"
    "  WHERE state < " SQL_DONE " AND batch NOT IN (SELECT id FROM batches);"
    "INSERT OR IGNORE INTO batches(id, uid, gid, job_count, umask, timeout_ns, memory_bytes, submitted_at_ns,"
    "  bytes, folder, after_jobs, group_ids, environment)"
    "  SELECT batch, uid, uid, 0, 0, 0, 0, 0, 0, x'', x'', x'', x'' FROM jobs;"
    "DELETE FROM batches WHERE id NOT IN (SELECT batch FROM jobs);"
    "CREATE TEMP VIEW unfinished AS SELECT id FROM main.jobs WHERE state < " SQL_DONE ";"
    "UPDATE jobs SET held = 1 WHERE state = " SQL_WAITING
    "  AND batch IN (SELECT batch FROM needs WHERE job NOT IN unfinished);"
    "DELETE FROM needs WHERE job NOT IN unfinished OR batch NOT IN (SELECT id FROM batches);"
    "UPDATE jobs SET state = " SQL_QUEUED ", held = 1 WHERE state = " SQL_WAITING
    "  AND batch NOT IN (SELECT batch FROM needs);"
    "DELETE FROM tally;"
    "INSERT INTO tally SELECT uid, state, count(*) FROM jobs GROUP BY uid, state;"
    "INSERT OR IGNORE INTO users(uid) SELECT uid FROM tally;"
    "UPDATE users SET bytes = (SELECT total(bytes) FROM jobs WHERE uid = users.uid) +"
    "  (SELECT total(bytes) FROM batches WHERE uid = users.uid)";

static sqlite3 *db;

/* Runs statements. Returns SQLite's result, and gives the first column of the last row to number. */
static int run(int64_t *number, const char *format, ...) __attribute__((format(printf, 2, 3)));
static int run(int64_t *number, const char *format, ...)
{
    char sql[sizeof mend_sql];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    return schema_execute(db, sql, number);
}

static bool is_damage(int result)
{
    return result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
           result == SQLITE_TOOBIG || result == SQLITE_MISMATCH;
}

static void remove_scratch_files(void)
{
    unlink(SOURCE);
    unlink(SOURCE "-wal");
    unlink(TARGET);
}

/* Copies a file from an offset on, to the same offset. Returns 0 or -errno. */
static int copy_file(const char *from, const char *to, off_t offset)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return -errno;
    int out = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ssize_t sent = out < 0 || lseek(out, offset, SEEK_SET) < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, &offset, INT_MAX);
    int error = sent < 0 ? -errno : 0;
    close(in);
    if (out >= 0)
        close(out);
    return error;
}

/* The first page lists the tables. Their root pages are the same in every queue, so the first page of an
 * empty queue can stand in for one that is destroyed. Returns 0 or -errno. */
static int copy_with_new_first_page(const char *source)
{
    remove_scratch_files();
    sqlite3 *empty;
    sqlite3_open(SOURCE, &empty);
    int result = schema_create_job_tables(empty);
    sqlite3_close(empty);
    int fd = open(SOURCE, O_WRONLY | O_CLOEXEC);
    bool done = result == SQLITE_OK && pwrite(fd, "\0\0\0", 4, PAGE_COUNT_OFFSET) == 4;
    if (fd >= 0)
        close(fd);
    return done ? copy_file(source, SOURCE, PAGE_BYTES) : -EIO;
}

static int copy_with_journal(const char *source)
{
    char journal[PATH_MAX + 8];
    snprintf(journal, sizeof journal, "%s-wal", source);
    remove_scratch_files();
    int error = copy_file(source, SOURCE, 0);
    return error || access(journal, F_OK) < 0 ? error : copy_file(journal, SOURCE "-wal", 0);
}

/* SQLite would fill up a page that is cut short with zeros, and so shorten a command. */
static void drop_partial_page(void)
{
    struct stat status;
    if (stat(SOURCE, &status) == 0 && truncate(SOURCE, status.st_size / PAGE_BYTES * PAGE_BYTES) < 0)
        unlink(SOURCE);
}

/* Opens an empty target, with the source attached as "old". Returns the source's version, or 0 if its tables
 * cannot be found. writable_schema makes SQLite accept a file that has been cut short. */
static int64_t attach_source(void)
{
    int64_t version = 0;
    drop_partial_page();
    sqlite3_open(TARGET, &db);
    int result =
        run(&version, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY;"
                      "PRAGMA synchronous = OFF; PRAGMA writable_schema = ON; ATTACH '" SOURCE
                      "' AS old; SELECT 1 FROM old.jobs, old.batches LIMIT 0; PRAGMA old.user_version");
    return result == SQLITE_OK ? MAX(version, 0) : 0;
}

/* Copies a range of rows. If that meets damage, it tries each half. Returns SQLite's result. */
static int copy_rows(const char *table, int64_t first, int64_t last) // NOLINT(misc-no-recursion)
{
    int result =
        first == last
            ? run(NULL, "INSERT OR IGNORE INTO %s SELECT * FROM old.%s WHERE id = %" PRId64, table, table,
                  first)
            : run(NULL,
                  "INSERT OR IGNORE INTO %s SELECT * FROM old.%s WHERE id BETWEEN %" PRId64 " AND %" PRId64,
                  table, table, first, last);
    if (!is_damage(result))
        return result;
    if (first == last)
        return SQLITE_OK;
    int64_t middle = first + (last - first) / 2;
    result = copy_rows(table, first, middle);
    return result != SQLITE_OK ? result : copy_rows(table, middle + 1, last);
}

static int copy_tables(void)
{
    int64_t last = numbers_last(), sequence = 0, highest = 0;
    run(&sequence, "SELECT max(seq) FROM old.sqlite_sequence");
    run(&highest, "SELECT max(id) FROM old.jobs");
    last = MAX(MAX(last, 1), MIN(MAX(sequence, highest), MAX_PROBED_ID + last));
    int result = copy_rows("batches", 1, last);
    if (result == SQLITE_OK)
        result = copy_rows("jobs", 1, last);
    static const char *const small_tables[] = {"users", "needs", "usage"};
    for (size_t i = 0; i < REGUL_COUNT(small_tables) && result == SQLITE_OK; i++) {
        result = run(NULL, "INSERT OR IGNORE INTO main.%s SELECT * FROM old.%s WHERE 1", small_tables[i],
                     small_tables[i]);
        result = is_damage(result) ? SQLITE_OK : result;
    }
    if (result == SQLITE_OK && last > 1)
        numbers_save(last);
    return result;
}

static void warn_if_left_out(enum job_file kind, int64_t id, void *unused)
{
    (void)kind, (void)unused;
    int64_t listed = 0;
    if (run(&listed, "SELECT 1 FROM jobs WHERE id = %" PRId64, id) == SQLITE_OK && !listed)
        regul_message("job %" PRId64
                      " had started, but is not in the new queue. If it still runs, regul no longer "
                      "controls it.",
                      id);
}

struct job_counts {
    int64_t expected, saved, lost, held, last_id;
};

/* Returns SQLite's result. */
static int build_target(int64_t version, struct job_counts *counts)
{
    int64_t lost_before = 0, held_before = 0;
    int result = schema_upgrade(db, 0, version);
    if (result == SQLITE_OK)
        result = copy_tables();
    if (result != SQLITE_OK)
        return result;
    run(&counts->expected, "SELECT total(jobs) FROM old.tally");
    run(NULL, "DETACH old; PRAGMA writable_schema = OFF");
    result = schema_upgrade(db, version, SCHEMA_VERSION);
    run(&lost_before, "SELECT count(*) FROM jobs WHERE state = " SQL_LOST);
    run(&held_before, "SELECT count(*) FROM jobs WHERE held AND state < " SQL_DONE);
    if (result == SQLITE_OK)
        result = run(NULL, "%s", mend_sql);
    run(&counts->saved, "SELECT count(*) FROM jobs");
    run(&counts->last_id, "SELECT max(id) FROM jobs");
    run(&counts->lost, "SELECT count(*) - %" PRId64 " FROM jobs WHERE state = " SQL_LOST, lost_before);
    run(&counts->held, "SELECT count(*) - %" PRId64 " FROM jobs WHERE held AND state < " SQL_DONE,
        held_before);
    return result;
}

static void print_counts(const struct job_counts *counts)
{
    if (counts->expected >= counts->saved)
        regul_message("saved %" PRId64 " of its %" PRId64 " jobs.", counts->saved, counts->expected);
    else
        regul_message("saved %" PRId64 " of its jobs. How many it had cannot be read.", counts->saved);
    if (numbers_last() > counts->last_id)
        regul_message("it has no job after number %" PRId64 ", although numbers up to %" PRId64
                      " have been used.",
                      counts->last_id, numbers_last());
    job_files_each(JOB_RECORD, warn_if_left_out, NULL);
    if (counts->lost > 0)
        regul_message("%" PRId64
                      " of them are now listed as lost, because their folder and environment could not "
                      "be read. Submit them again.",
                      counts->lost);
    if (counts->held > 0)
        regul_message("%" PRId64 " of them are held, because a job in their --after could not be saved. "
                      "'regul release' lets them run.",
                      counts->held);
}

/* Returns 0 or -errno. */
static int put_target_in_place(void)
{
    char stamp[32], kept[64], journal[72];
    struct tm now;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &now));
    snprintf(kept, sizeof kept, REGUL_QUEUE_FILE ".%s-%d", stamp, (int)getpid());
    snprintf(journal, sizeof journal, "%s-wal", kept);
    int fd = open(TARGET, O_WRONLY | O_CLOEXEC);
    int error = fd < 0 || fsync(fd) < 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    bool had_queue = access(REGUL_QUEUE_FILE, F_OK) == 0;
    if (error || (had_queue && rename(REGUL_QUEUE_FILE, kept) < 0) ||
        (rename(REGUL_QUEUE_FILE "-wal", journal) < 0 && errno != ENOENT) ||
        rename(TARGET, REGUL_QUEUE_FILE) < 0)
        return error ? error : -errno;
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder))
        regul_message("wrote %s/" REGUL_QUEUE_FILE "%s%s.", folder,
                      had_queue ? ", and kept the old one as " : "", had_queue ? kept : "");
    return 0;
}

/* Returns NULL, or why a backup must not take the place of the queue. */
static const char *check_backup(int64_t drained_uid)
{
    int64_t sound = 0, of_others = 0;
    run(&sound, "SELECT min(quick_check = 'ok') FROM pragma_quick_check(1, 'old')");
    run(&of_others, "SELECT 1 FROM old.tally WHERE uid != %" PRId64 " AND jobs", drained_uid);
    if (!sound)
        return "it is damaged. To save what can be read of it, copy it to " REGUL_QUEUE_FILE
               " and use --recover";
    return of_others && drained_uid != EVERYBODY ? "it holds other users' jobs. Add --system" : NULL;
}

/* Returns NULL, or why nothing has been changed. */
static const char *salvage(const char *source, bool is_backup, int64_t drained_uid)
{
    int error = copy_with_journal(source);
    int64_t version = error ? 0 : attach_source();
    if (!error && !version && !is_backup) {
        sqlite3_close(db);
        db = NULL;
        error = copy_with_new_first_page(source);
        version = error ? 0 : attach_source();
    }
    if (error)
        return strerror(-error);
    if (!version || version > SCHEMA_VERSION)
        return version ? "a later release of regul wrote it" : "it is not a queue";
    const char *problem = is_backup ? check_backup(drained_uid) : NULL;
    if (problem)
        return problem;
    struct job_counts counts = {.expected = -1};
    int result = build_target(version, &counts);
    if (result == SQLITE_OK)
        result = run(NULL,
                     "INSERT OR IGNORE INTO users(uid) VALUES(%" PRId64 ");"
                     "UPDATE users SET drained = 1 WHERE uid = %" PRId64,
                     drained_uid, drained_uid);
    if (result != SQLITE_OK)
        return sqlite3_errstr(result);
    if ((error = put_target_in_place()))
        return strerror(-error);
    print_counts(&counts);
    return NULL;
}

bool salvage_queue(const char *backup, int64_t drained_uid)
{
    const char *source = backup ? backup : REGUL_QUEUE_FILE, *problem = salvage(source, backup, drained_uid);
    sqlite3_close(db);
    remove_scratch_files();
    if (problem)
        regul_message("cannot %s %s: %s. The queue was left as it is.", backup ? "restore" : "recover",
                      source, problem);
    else
        regul_message("no job starts yet, since %s. Start the daemon, check 'regul jobs', and then run "
                      "'regul drain --resume'.",
                      backup ? "some may have run after the backup was made"
                             : "a command may be damaged too");
    return !problem;
}
