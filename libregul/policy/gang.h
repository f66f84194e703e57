/* Decides when a team joins in gang scheduling, in which programs take turns on the whole set of cores.
 *
 * Two kinds of long call suffer whether they share their cores or are folded. Threads that spin for each
 * other in the program's own code lose a time slice at each wait, so their barriers come slowly. And where
 * barriers come very fast, the kernel's switches under turns are much of the time. Such a team is willing to
 * join. It becomes a member once another is willing too, and stays for as long as that repays its waiting.
 *
 * A step is the time from one barrier to the next. It starts zeroed. Pure: no clock, no I/O, no allocation.
 */
#pragma once

#include "libregul/policy/backoff.h"

struct regul_gang {
    bool willing, member, has_timed_out;
    int steps;              /* since the last verdict, */
    int64_t stepped_ns;     /* their time, */
    int64_t waited_ns;      /* and the time spent waiting for other members, which the caller adds */
    int64_t shared_step_ns; /* before it joined */
    int64_t step_limit_ns;  /* that a member's steps must keep to, waiting included */
    int poor_quanta;        /* in a row that missed that limit, or for which it did not have to wait */
    int64_t ran_ns;         /* in all its quanta, which is the clock for "membership" */
    struct regul_backoff membership, absence, no_pause;
};

/* Adds a step under contention, or of a member. Returns true when a verdict is due, which for a member is the
 * end of its quantum. */
bool regul_gang_add_step(struct regul_gang *gang, int64_t step_ns);

/* Sets "willing" from the steps. "folded" says that they were taken by turns. */
void regul_gang_conclude(struct regul_gang *gang, bool folded, int64_t now_ns);

/* Whether a willing team that has found no other should pause for a time slice, and look again. Another
 * whose threads spin then reaches its barrier at once, and not after a further slow step. */
bool regul_gang_pauses(struct regul_gang *gang, int64_t now_ns);

/* Then sets "member". */
void regul_gang_meet(struct regul_gang *gang, bool others_are_willing);

/* How long a member waits for another that reaches no barrier. That one may be stopped, or waiting for it. */
int64_t regul_gang_patience_ns(const struct regul_gang *gang);

/* Ends the membership because the member has waited for that long. */
void regul_gang_time_out(struct regul_gang *gang, int64_t waited_ns, int64_t now_ns);
