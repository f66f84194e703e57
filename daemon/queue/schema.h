/* The queue's tables, which docs/protocol.md describes. */
#pragma once

#define SCHEMA_VERSION 1

/* enum regul_job_state, for use within SQL. */
#define SQL_WAITING "0"
#define SQL_QUEUED "1"
#define SQL_DONE "3"
#define SQL_SKIPPED "7"

/* What a row counts toward its owner's queue-size, besides its text. */
#define ROW_BYTES 200

extern const char schema_sql[];
