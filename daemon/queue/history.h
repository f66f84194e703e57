/* What regul has saved, by day, user and program, for 'regul usage'. Main thread only. It is bounded: old
 * days are deleted, and a user's further programs of one day share a row. A day is a local date, such as
 * 20270131. */
#pragma once

#include <sqlite3.h>

#include "libregul/ipc/requests.h"

/* Adds to today's row. Call it between db_begin and db_commit. */
void history_add(const struct regul_usage *usage);

void history_delete_old(void);

/* Returns the next user after this one who has any history, or -1. */
int64_t history_next_user(int64_t after_uid);

/* Returns the sums for each of a user's programs, as rows for history_next_row. */
sqlite3_stmt *history_list(int64_t uid, int first_day, int last_day);
bool history_next_row(sqlite3_stmt *rows, struct regul_usage *usage);
