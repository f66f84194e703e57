#include "libregul/policy/gang.h"

#include "libregul/policy/parameters.h"

/* The first quanta are spoilt by programs that have yet to reach a barrier and join. */
#define MOST_POOR_QUANTA 3
#define VERDICTS_PER_QUANTUM 8 /* before it joins */

bool regul_gang_add_step(struct regul_gang *gang, int64_t step_ns)
{
    gang->steps++;
    gang->stepped_ns += step_ns;
    return gang->stepped_ns >= regul_parameters.gang_quantum_ns / (gang->member ? 1 : VERDICTS_PER_QUANTUM);
}

/* Slow steps may also be a long computation, which gains a little from having the cores, but never a factor
 * of two. */
static bool wants_to_join(struct regul_gang *gang, int64_t step_ns, bool folded, int64_t now_ns)
{
    gang->shared_step_ns = step_ns;
    gang->step_limit_ns = folded ? step_ns : step_ns / 2;
    return !regul_backoff_waits(&gang->absence, now_ns) &&
           (folded ? step_ns < regul_parameters.gang_step_ns : step_ns > regul_parameters.time_slice_ns);
}

int64_t regul_gang_patience_ns(const struct regul_gang *gang)
{
    return MIN(gang->shared_step_ns + 4 * regul_parameters.time_slice_ns, REGUL_SECOND);
}

static void give_up(struct regul_gang *gang, int64_t lost_ns, int64_t now_ns)
{
    gang->willing = gang->member = false;
    gang->membership.length_ns = gang->waited_ns = 0;
    regul_backoff_extend(&gang->absence, regul_parameters.failure, now_ns);
    gang->absence.until_ns += lost_ns * regul_parameters.penalty;
}

/* A single wait in vain is what a program causes that its user stops for a while. */
void regul_gang_time_out(struct regul_gang *gang, int64_t waited_ns, int64_t now_ns)
{
    give_up(gang, gang->has_timed_out ? waited_ns : 0, now_ns);
    gang->has_timed_out = true;
}

/* A membership also runs out, since the steps may have become shorter for another reason. */
static bool wants_to_stay(struct regul_gang *gang, int64_t step_ns, int64_t now_ns)
{
    gang->poor_quanta = gang->waited_ns > 0 && step_ns <= gang->step_limit_ns ? 0 : gang->poor_quanta + 1;
    gang->ran_ns += gang->stepped_ns;
    if (gang->poor_quanta < MOST_POOR_QUANTA)
        return regul_backoff_waits(&gang->membership, gang->ran_ns);
    give_up(gang, gang->waited_ns > 0 ? MOST_POOR_QUANTA * gang->stepped_ns : 0, now_ns);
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

bool regul_gang_pauses(struct regul_gang *gang, int64_t now_ns)
{
    if (gang->member || gang->shared_step_ns < 2 * regul_parameters.time_slice_ns ||
        regul_backoff_waits(&gang->no_pause, now_ns))
        return false;
    regul_backoff_extend(&gang->no_pause, regul_parameters.failure, now_ns);
    return true;
}

void regul_gang_meet(struct regul_gang *gang, bool others_are_willing)
{
    bool was_member = gang->member;
    gang->member = gang->willing && others_are_willing;
    if (gang->member && !was_member) {
        gang->poor_quanta = 0;
        regul_backoff_extend(&gang->membership, regul_parameters.gang_membership, gang->ran_ns);
    }
}
