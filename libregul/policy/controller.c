#include "libregul/policy/controller.h"

#include "libregul/base/util.h"

/* With nobody waiting, fewer cores win a tie, and more must be clearly faster. */
#define FOLD_ABOVE_SPEED 0.985
#define UNFOLD_ABOVE_SPEED 1.04
/* With somebody waiting, a core goes below min_gain and comes back this much above it. */
#define GAIN_GAP 0.1
/* Cores beyond a limit are paid back in stalls. They are used only where folding is far worse than linear. */
#define BEYOND_LIMIT 0.75

void regul_candidates_init(struct regul_candidates *candidates, int team, int cpus)
{
    short falling[REGUL_MAX_LEVELS];
    int count = 0;
    if (team > cpus)
        falling[count++] = (short)cpus;
    for (int cores = MIN(team, cpus); cores > 1 && count < REGUL_MAX_LEVELS - 1; cores = cores * 3 / 4)
        falling[count++] = (short)cores;
    falling[count++] = 1;
    candidates->levels = count;
    for (int level = 0; level < count; level++)
        candidates->cores[level] = falling[count - 1 - level];
}

int regul_candidates_find(const struct regul_candidates *candidates, double cores)
{
    int level = candidates->levels - 1;
    while (level > 0 && candidates->cores[level] > cores)
        level--;
    return level;
}

static double sustained(double speed, int cores, const struct regul_policy *policy)
{
    return policy->limit > 0 && cores > policy->limit ? speed * BEYOND_LIMIT * policy->limit / cores : speed;
}

static double shifted(struct regul_point point, double errors)
{
    return errors < 0 ? point.speed / (1 - errors * point.error) : point.speed * (1 + errors * point.error);
}

/* The speed of one core, taking the region to scale below the lowest rung that is known. */
static double core_speed(const struct regul_candidates *candidates, const struct regul_point *estimate,
                         int current)
{
    for (int level = 0; level < current; level++)
        if (estimate[level].speed > 0)
            return estimate[level].speed / candidates->cores[level];
    return 1.0 / candidates->cores[current];
}

/* How much better a rung is than home, after the threshold for its direction. Above 0 it is worth a move. */
static double merit(const struct regul_candidates *candidates, const struct regul_point *estimate,
                    const struct regul_policy *policy, int current, int level, double errors)
{
    if (level == current || estimate[level].speed <= 0)
        return 0;
    double speed = shifted(estimate[level], errors);
    double there = sustained(speed, candidates->cores[level], policy);
    double here = sustained(1, candidates->cores[current], policy);
    double for_speed = there - here * (level < current ? FOLD_ABOVE_SPEED : UNFOLD_ABOVE_SPEED);
    if (!policy->waiting)
        return for_speed;
    double unit = level == 0 ? speed : core_speed(candidates, estimate, current);
    double price = policy->min_gain + (level > current ? GAIN_GAP * MIN(1, 2.5 * (1 - policy->min_gain)) : 0);
    return for_speed - price * unit * (candidates->cores[level] - candidates->cores[current]);
}

bool regul_would_move(const struct regul_controller *controller, const struct regul_candidates *candidates,
                      const struct regul_point *estimate, const struct regul_policy *policy, int level,
                      double errors)
{
    return merit(candidates, estimate, policy, controller->level, level, errors) > 0;
}

int regul_decide(struct regul_controller *controller, const struct regul_candidates *candidates,
                 const struct regul_point *estimate, const struct regul_policy *policy)
{
    int current = controller->level, best = current;
    double best_merit = 0;
    for (int level = 0; level < candidates->levels; level++) {
        /* Competition makes timings noisy, and is itself the reason to fold. */
        double proof = (policy->waiting && level < current ? 0.5 : 1.0) + 0.75 * controller->reversals;
        double value = merit(candidates, estimate, policy, current, level, -proof);
        if (value > best_merit) {
            best_merit = value;
            best = level;
        }
    }
    if (best != current) {
        short direction = best > current ? 1 : -1;
        if (direction == -controller->direction && controller->reversals < 4)
            controller->reversals++;
        controller->direction = direction;
        controller->level = (short)best;
    }
    return best;
}
