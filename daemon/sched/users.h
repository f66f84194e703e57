/* The users who have programs or jobs, or who had them lately. Either thread may use this module while it
 * holds the state lock. The scheduler thread frees idle users, so keep no pointer after unlocking. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "daemon/sched/unsaved_usage.h"

#define MAX_USERS 1024

/* Why a user's next job may not start, whatever cores are free. */
enum user_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_MEMORY,
    OBSTACLE_STARTED_JOBS,
};

struct user {
    uid_t uid;
    int programs, jobs; /* the entries of program_table and job_table that point here */

    /* The main thread reports these through users_set_ready. */
    int ready; /* queued jobs that could start */
    enum user_obstacle obstacle;
    bool reported; /* since the last users_expire_ready */

    /* The scheduler thread sets these. The main thread adjusts starts and served_at_ns as jobs come up. */
    int starts;           /* how many ready jobs the main thread should start */
    int cores;            /* used by its programs and running jobs */
    int64_t served_at_ns; /* when it last had a started job, or no job ready */
    double usage;         /* in core-seconds, decaying with age */
    double ranked_usage;  /* the usage at the last users_rank */
    int index;            /* in the policy's array */

    struct unsaved_usage unsaved; /* the main thread takes it */
};

extern struct user_table {
    struct user *items[MAX_USERS];
    int count;
} user_table;

/* Finds or adds a user. Returns NULL if there is no room. */
struct user *users_get(uid_t uid);

/* Wakes the scheduler thread if the number of ready jobs has changed. */
void users_set_ready(struct user *user, int ready, enum user_obstacle obstacle);

/* Reports no ready jobs for each user whom users_set_ready has not named since the last call. */
void users_expire_ready(void);

/* Once in each config.turn_ns, updates ranked_usage and frees idle users. Scheduler thread only. */
void users_rank(void);
