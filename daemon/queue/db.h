/* The SQLite connection. Main thread only. After a statement fails, all others do nothing until db_commit or
 * db_take_error returns the error, so a caller can run a series of them and check once. */
#pragma once

#include <sqlite3.h>

#include "libregul/base/util.h"
#include "libregul/ipc/protocol.h"

/* Opens and checks the queue in the current folder, and creates or upgrades it if need be. Returns NULL, or
 * why it cannot. "system" says which command would recover it. */
const char *db_open(bool system);
void db_close(void);

/* What to do about the last error, as a sentence. */
const char *db_advice(void);

/* Writes the queue again if its file has been deleted or replaced. Every transaction does this too. */
void db_keep_in_place(void);

/* Returns a descriptor of a copy of the queue that has no name, or -1 with an error for db_take_error. */
int db_copy(void);

/* Prepares a statement and binds integers to its first parameters. sql must be a string literal. */
#define DB_QUERY(sql, ...)                                                                                   \
    db_query(sql, (const int64_t[]){__VA_ARGS__}, REGUL_COUNT(((int64_t[]){__VA_ARGS__})))
sqlite3_stmt *db_query(const char *sql, const int64_t *numbers, size_t count);

void db_bind_bytes(sqlite3_stmt *statement, int parameter, struct regul_bytes bytes);
void db_bind_real(sqlite3_stmt *statement, int parameter, double number);

/* Returns whether there is another row. */
bool db_step(sqlite3_stmt *statement);

/* Runs a statement, and returns the first column of its first row, or 0. */
int64_t db_number(sqlite3_stmt *statement);
#define DB_RUN(sql, ...) db_number(DB_QUERY(sql, __VA_ARGS__))

/* Both are valid until the statement's next step. */
struct regul_bytes db_bytes(sqlite3_stmt *statement, int column);
const char *db_text(sqlite3_stmt *statement, int column);

int64_t db_last_id(void);

/* A reserve file sets disk space aside, so that jobs can still end, be cancelled and be cleared on a full
 * disk. A transaction that makes the queue grow fails unless that file exists. Others delete it if space runs
 * out. */
void db_begin(bool grows);

/* Returns NULL once the transaction is on the disk, or else why it was rolled back. */
const char *db_commit(void);

/* Resets every statement. Returns the error since the last call, or NULL. */
const char *db_take_error(void);
