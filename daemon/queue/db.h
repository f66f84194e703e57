/* The SQLite connection, for the queue's thread. After a statement fails, all others do nothing until the
 * error is taken, so a caller can run a series and check once. */
#ifndef REGUL_DAEMON_QUEUE_DB_H
#define REGUL_DAEMON_QUEUE_DB_H

#include <sqlite3.h>

#include "libregul/base/util.h"
#include "libregul/ipc/protocol.h"

/* Opens the queue in the current folder, and creates it if need be. Returns NULL, or why it cannot. */
const char *db_open(void);
void db_close(void);

/* Readies a statement, which must be a literal, with whole numbers for its first parameters. */
#define DB_QUERY(sql, ...)                                                                                   \
    db_query(sql, (const int64_t[]){__VA_ARGS__}, REGUL_COUNT(((int64_t[]){__VA_ARGS__})))
sqlite3_stmt *db_query(const char *sql, const int64_t *numbers, size_t count);

void db_bind_bytes(sqlite3_stmt *statement, int parameter, struct regul_bytes bytes);

/* Returns whether there is another row. */
bool db_step(sqlite3_stmt *statement);

/* Runs a statement, and returns the first column of its first row, or 0. */
int64_t db_number(sqlite3_stmt *statement);

/* They are valid until the statement's next step. */
struct regul_bytes db_bytes(sqlite3_stmt *statement, int column);

int64_t db_last_id(void);

/* A transaction that adds jobs must leave the disk's reserve alone. The others may use it up, so that jobs
 * can still end, and be cancelled and cleared, on a full disk. */
void db_begin(bool adds_jobs);

/* Returns NULL once the transaction is on the disk, or else why it was rolled back. */
const char *db_commit(void);

/* Ends every statement. Returns the error since the last call, or NULL. */
const char *db_take_error(void);

#endif
