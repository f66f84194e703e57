#include "daemon/sched/users.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/sched/config.h"
#include "daemon/sched/state.h"

#define USAGE_DECAY_NS (600 * REGUL_SECOND)

struct user_table user_table;

struct user *users_get(uid_t uid)
{
    for (int i = 0; i < user_table.count; i++)
        if (user_table.items[i]->uid == uid)
            return user_table.items[i];
    struct user *user = user_table.count < MAX_USERS ? malloc(sizeof *user) : NULL;
    if (user) {
        *user = (struct user){.uid = uid, .served_at_ns = regul_now_ns()};
        user_table.items[user_table.count++] = user;
    }
    return user;
}

void users_set_ready(struct user *user, int ready, enum user_obstacle obstacle)
{
    if (ready != user->ready)
        state_wake(SCHEDULER_THREAD);
    if (!user->ready)
        user->served_at_ns = regul_now_ns();
    user->ready = ready;
    user->obstacle = obstacle;
    user->reported = true;
}

void users_expire_ready(void)
{
    for (int i = 0; i < user_table.count; i++) {
        if (!user_table.items[i]->reported)
            users_set_ready(user_table.items[i], 0, OBSTACLE_NONE);
        user_table.items[i]->reported = false;
    }
}

/* If the ranks followed the usage at once, users who tie would swap a core at every decision. */
void users_rank(void)
{
    static int64_t ranked_at_ns;
    if (scheduler_now_ns - ranked_at_ns < config.turn_ns)
        return;
    double kept = exp((double)(ranked_at_ns - scheduler_now_ns) / USAGE_DECAY_NS);
    ranked_at_ns = scheduler_now_ns;
    for (int i = user_table.count - 1; i >= 0; i--) {
        struct user *user = user_table.items[i];
        user->ranked_usage = user->usage *= kept;
        if (!user->programs && !user->jobs && !user->ready && !user->obstacle && !user->unsaved.count &&
            user->usage < 1) {
            user_table.items[i] = user_table.items[--user_table.count];
            free(user);
        }
    }
}
