#include "libregul/policy/controller.h"

#include "libregul/base/util.h"

/* With nobody waiting, fewer cores win a tie, and more must be clearly faster. */
#define FOLD_ABOVE_SPEED 0.985
#define UNFOLD_ABOVE_SPEED 1.04
/* With somebody waiting, a core is given up below min_gain, and taken back this much above it. */
#define GAIN_GAP 0.1
/* Exceeding a limit leads to throttling, so the speed on more cores is discounted by this further factor. */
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

static double sustained_speed(double speed, int cores, const struct regul_policy *policy)
{
    return policy->limit > 0 && cores > policy->limit ? speed * BEYOND_LIMIT * policy->limit / cores : speed;
}

static double speed_with_error(struct regul_point point, double errors)
{
    return errors < 0 ? point.speed / (1 - errors * point.error) : point.speed * (1 + errors * point.error);
}

/* The speed of one core, assuming linear scaling below the lowest level that has an estimate. */
static double core_speed(const struct regul_candidates *candidates, const struct regul_point *estimate,
                         int current)
{
    for (int level = 0; level < current; level++)
        if (estimate[level].speed > 0)
            return estimate[level].speed / candidates->cores[level];
    return 1.0 / candidates->cores[current];
}

/* How much better a level is than the current one, less the thresholds above. Above 0 it is worth a move. */
static double advantage(const struct regul_candidates *candidates, const struct regul_point *estimate,
                        const struct regul_policy *policy, int current, int level, double errors)
{
    if (level == current || estimate[level].speed <= 0)
        return 0;
    double speed = speed_with_error(estimate[level], errors);
    double there = sustained_speed(speed, candidates->cores[level], policy);
    double here = sustained_speed(1, candidates->cores[current], policy);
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
    return advantage(candidates, estimate, policy, controller->level, level, errors) > 0;
}

int regul_decide(struct regul_controller *controller, const struct regul_candidates *candidates,
                 const struct regul_point *estimate, const struct regul_policy *policy)
{
    int current = controller->level, best = current;
    double best_advantage = 0;
    for (int level = 0; level < candidates->levels; level++) {
        /* In standard errors. Folding for others needs less, because their load makes the timings noisy. */
        double margin = (policy->waiting && level < current ? 0.5 : 1.0) + 0.75 * controller->reversals;
        double value = advantage(candidates, estimate, policy, current, level, -margin);
        if (value > best_advantage) {
            best_advantage = value;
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
