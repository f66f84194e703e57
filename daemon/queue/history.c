#include "daemon/queue/history.h"

#include <string.h>

#include "daemon/queue/db.h"

static int day_before(int days)
{
    struct tm date = {0};
    localtime_r(&(time_t){time(NULL) - days * (time_t)86400}, &date);
    return regul_day_of(&date);
}

static bool has_room_for(const struct regul_usage *usage, int day)
{
    sqlite3_stmt *query =
        DB_QUERY("SELECT count(*) < ?3 OR max(program = ?4) FROM usage WHERE uid = ?1 AND day = ?2",
                 usage->uid, day, REGUL_USAGE_PROGRAMS);
    db_bind_bytes(query, 4, (struct regul_bytes){usage->program, strlen(usage->program)});
    return db_number(query);
}

void history_add(const struct regul_usage *usage)
{
    int day = day_before(0);
    const char *program = has_room_for(usage, day) ? usage->program : REGUL_USAGE_OTHERS;
    sqlite3_stmt *insert =
        DB_QUERY("INSERT INTO usage VALUES(?1, ?2, ?4, ?3, ?5, ?6, ?7, ?8, ?9)"
                 " ON CONFLICT(uid, day, program) DO UPDATE SET runs = runs + ?3, run_s = run_s + ?5,"
                 " saved_s = saved_s + ?6, uncompared_s = uncompared_s + ?7, freed_s = freed_s + ?8,"
                 " recovered_s = recovered_s + ?9",
                 usage->uid, day, usage->runs);
    db_bind_bytes(insert, 4, (struct regul_bytes){program, strlen(program)});
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        db_bind_real(insert, 5 + figure, usage->seconds[figure]);
    db_number(insert);
}

void history_delete_old(void)
{
    DB_RUN("DELETE FROM usage WHERE day < ?", day_before(REGUL_USAGE_DAYS));
}

int64_t history_next_user(int64_t after_uid)
{
    return DB_RUN("SELECT uid + 1 FROM usage WHERE uid > ? ORDER BY uid", after_uid) - 1;
}

sqlite3_stmt *history_list(int64_t uid, int first_day, int last_day)
{
    return DB_QUERY("SELECT uid, program, total(runs), total(run_s), total(saved_s), total(uncompared_s),"
                    " total(freed_s), total(recovered_s) FROM usage WHERE uid = ? AND day BETWEEN ? AND ?"
                    " GROUP BY program",
                    uid, first_day, last_day);
}

bool history_next_row(sqlite3_stmt *rows, struct regul_usage *usage)
{
    if (!db_step(rows))
        return false;
    *usage = (struct regul_usage){.uid = sqlite3_column_int64(rows, 0),
                                  .program = db_text(rows, 1),
                                  .runs = sqlite3_column_int64(rows, 2)};
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        usage->seconds[figure] = sqlite3_column_double(rows, 3 + figure);
    return true;
}
