#include "daemon/usage.h"

#include <stdlib.h>

#include "daemon/queue/db.h"
#include "daemon/queue/history.h"
#include "daemon/sched/programs.h"

struct taken_usage {
    uid_t uid;
    struct unsaved_usage unsaved;
};

/* The queue must not be written under the state lock. Returns the number of users. */
static int take_all(struct taken_usage taken[static MAX_USERS])
{
    int count = 0;
    state_lock();
    for (int i = 0; i < program_table.count; i++)
        programs_hand_over_usage(program_table.items[i]);
    for (int i = 0; i < user_table.count; i++) {
        struct user *user = user_table.items[i];
        if (user->unsaved.count)
            taken[count++] = (struct taken_usage){user->uid, user->unsaved};
        user->unsaved = (struct unsaved_usage){0};
    }
    state_unlock();
    return count;
}

static void put_back(struct taken_usage *taken)
{
    state_lock();
    struct user *user = users_get(taken->uid);
    for (int i = 0; user && i < taken->unsaved.count; i++)
        unsaved_usage_take(&user->unsaved, taken->unsaved.programs[i].name,
                           &taken->unsaved.programs[i].usage);
    state_unlock();
}

void usage_save(void)
{
    static struct taken_usage taken[MAX_USERS];
    int count = take_all(taken);
    if (!count)
        return;
    db_begin(true);
    for (int user = 0; user < count; user++)
        for (int i = 0; i < taken[user].unsaved.count; i++) {
            struct regul_usage usage = taken[user].unsaved.programs[i].usage;
            usage.uid = taken[user].uid;
            usage.program = taken[user].unsaved.programs[i].name;
            history_add(&usage);
        }
    bool saved = !db_commit();
    for (int user = 0; user < count; user++) {
        if (!saved)
            put_back(&taken[user]);
        free(taken[user].unsaved.programs);
    }
}

/* Each piece of the reply is one user's rows. The cursor is the next uid to look at. */
enum progress usage_handle(struct exchange *exchange, const struct regul_request *request)
{
    if (!exchange->begun)
        usage_save();
    int64_t visible_uid = exchange_visible_uid(exchange);
    int64_t uid = visible_uid == EVERYBODY ? history_next_user(exchange->cursor - 1) : visible_uid;
    sqlite3_stmt *rows = history_list(uid, request->first_day, request->last_day);
    for (struct regul_usage usage; history_next_row(rows, &usage);)
        exchange_add(exchange, &regul_usage_layout, &usage);
    exchange->cursor = uid + 1;
    return visible_uid == EVERYBODY && history_next_user(uid) >= 0
               ? PROGRESS_MORE
               : exchange_done(exchange, &(struct regul_done){0});
}
