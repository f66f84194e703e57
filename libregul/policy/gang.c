#include "libregul/policy/gang.h"

#include "libregul/policy/parameters.h"

/* The other program must reach a barrier of its own before it can join. */
#define MOST_LONE_TURNS 3

bool regul_gang_add_step(struct regul_gang *gang, int64_t step_ns)
{
    gang->steps++;
    gang->stepped_ns += step_ns;
    return gang->stepped_ns >= regul_parameters.gang_turn_ns / (gang->member ? 1 : 8);
}

/* Slow steps may also be a long computation, which gains a little from a turn, but never a factor of two. */
static bool wants_to_join(struct regul_gang *gang, int64_t step_ns, bool folded, int64_t now_ns)
{
    gang->step_limit_ns = folded ? step_ns : step_ns / 2;
    return !regul_backoff_waits(&gang->absence, now_ns) &&
           (folded ? step_ns < regul_parameters.gang_step_ns : step_ns > regul_parameters.time_slice_ns);
}

/* A membership also runs out, since the steps may have become shorter for another reason. */
static bool wants_to_stay(struct regul_gang *gang, int64_t step_ns, int64_t now_ns)
{
    gang->lone_turns = gang->waited_ns > 0 ? 0 : gang->lone_turns + 1;
    if (gang->waited_ns > 0 ? step_ns <= gang->step_limit_ns : gang->lone_turns < MOST_LONE_TURNS)
        return regul_backoff_waits(&gang->membership, now_ns);
    gang->membership.length_ns = 0;
    regul_backoff_extend(&gang->absence, regul_parameters.failure, now_ns);
    gang->absence.until_ns += gang->waited_ns * regul_parameters.penalty;
    return false;
}

void regul_gang_conclude(struct regul_gang *gang, bool folded, int64_t now_ns)
{
    int64_t step_ns = (gang->stepped_ns + gang->waited_ns) / gang->steps;
    gang->willing =
        gang->member ? wants_to_stay(gang, step_ns, now_ns) : wants_to_join(gang, step_ns, folded, now_ns);
    gang->steps = 0;
    gang->stepped_ns = gang->waited_ns = 0;
}

void regul_gang_meet(struct regul_gang *gang, bool others_are_willing, int64_t now_ns)
{
    bool was_member = gang->member;
    gang->member = gang->willing && others_are_willing;
    if (gang->member && !was_member) {
        gang->lone_turns = 0;
        regul_backoff_extend(&gang->membership, regul_parameters.gang_membership, now_ns);
    }
}
