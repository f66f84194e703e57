/* Decides when a team joins in gang scheduling, in which programs take turns on the whole set of cores.
 *
 * Threads that wait for each other by spinning in the program's own code lose a time slice at each wait if
 * they share their cores, and folding them is as bad. They look like a long computation, except that they get
 * far faster with the cores to themselves. So a team whose barriers come slowly under contention tries that.
 * It stays a member for as long as this repays the time that it waits for the other members.
 *
 * A step is the time from one barrier to the next. It starts zeroed. Pure: no clock, no I/O, no allocation.
 */
#pragma once

#include "libregul/policy/backoff.h"

struct regul_gang {
    bool member;
    int steps;              /* since the last verdict, */
    int64_t stepped_ns;     /* their time, */
    int64_t waited_ns;      /* and the time spent waiting for other members */
    int64_t shared_step_ns; /* before it joined */
    int lone_turns;         /* in a row, for which it did not have to wait */
    struct regul_backoff membership, absence;
};

enum regul_gang_action {
    REGUL_GANG_GO_ON,
    REGUL_GANG_NEXT_TURN, /* let a waiting member run, and then take the cores */
    REGUL_GANG_LEAVE,
};

/* Adds a step of an unfolded call. Steps without contention count only for a member. */
enum regul_gang_action regul_gang_add_step(struct regul_gang *gang, int64_t step_ns, int64_t now_ns);
