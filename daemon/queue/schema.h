/* The queue's tables, which docs/protocol.md describes. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#define SCHEMA_VERSION 2

/* enum regul_job_state, for use within SQL. */
#define SQL_WAITING "0"
#define SQL_QUEUED "1"
#define SQL_STARTED "2"
#define SQL_DONE "3"
#define SQL_SKIPPED "7"
#define SQL_LOST "8"
#define SQL_LAST_STATE "10"

/* What a row counts toward its owner's queue-size, besides its text. */
#define ROW_BYTES 200

/* All three return SQLite's result. */

/* Runs statements. If number is not NULL, it gets the first column of the last row that has one. */
int schema_execute(sqlite3 *db, const char *sql, int64_t *number);

/* Brings a queue to a later version, with one transaction for each. An empty database has version 0. */
int schema_upgrade(sqlite3 *db, int64_t from, int64_t to);

/* Creates only the tables that hold jobs, on the pages that they have in every queue. */
int schema_create_job_tables(sqlite3 *db);
