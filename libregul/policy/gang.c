#include "libregul/policy/gang.h"

#include "libregul/policy/parameters.h"

/* The other program must reach a barrier of its own before it can join. */
#define MOST_LONE_TURNS 3

static bool joins(struct regul_gang *gang, int64_t step_ns, int64_t now_ns)
{
    if (step_ns < regul_parameters.time_slice_ns || regul_backoff_waits(&gang->absence, now_ns))
        return false;
    gang->shared_step_ns = step_ns;
    gang->lone_turns = 0;
    regul_backoff_extend(&gang->membership, regul_parameters.gang_membership, now_ns);
    return true;
}

/* A membership also runs out, since the steps may have become shorter for another reason. */
static bool stays(struct regul_gang *gang, int64_t step_ns, int64_t now_ns)
{
    const struct regul_parameters *parameters = &regul_parameters;
    gang->lone_turns = gang->waited_ns > 0 ? 0 : gang->lone_turns + 1;
    bool repaid = step_ns * parameters->gang_gain <= gang->shared_step_ns;
    if (gang->waited_ns > 0 ? repaid : gang->lone_turns < MOST_LONE_TURNS) {
        if (gang->waited_ns > 0)
            gang->absence.length_ns = 0;
        return regul_backoff_waits(&gang->membership, now_ns);
    }
    gang->membership.length_ns = 0;
    regul_backoff_extend(&gang->absence, parameters->recheck, now_ns);
    gang->absence.until_ns += gang->waited_ns * parameters->gang_penalty;
    return false;
}

enum regul_gang_action regul_gang_add_step(struct regul_gang *gang, int64_t step_ns, int64_t now_ns)
{
    gang->steps++;
    gang->stepped_ns += step_ns;
    if (gang->stepped_ns < regul_parameters.gang_turn_ns / (gang->member ? 1 : 4))
        return REGUL_GANG_GO_ON;
    int64_t mean_ns = (gang->stepped_ns + gang->waited_ns) / gang->steps;
    bool was_member = gang->member;
    gang->member = was_member ? stays(gang, mean_ns, now_ns) : joins(gang, mean_ns, now_ns);
    gang->steps = 0;
    gang->stepped_ns = gang->waited_ns = 0;
    return gang->member ? REGUL_GANG_NEXT_TURN : was_member ? REGUL_GANG_LEAVE : REGUL_GANG_GO_ON;
}
