#include "libregul/policy/controller.h"

#include "libregul/base/util.h"

/* With nobody waiting, fewer cores win a tie, and more must be clearly faster. */
#define FOLD_ABOVE_SPEED 0.985
#define UNFOLD_ABOVE_SPEED 1.04
/* With somebody waiting, a core goes below min_gain and comes back this much above it. */
#define GAIN_GAP 0.1
/* Cores beyond a limit are paid back in stalls. They are used only where folding is far worse than linear. */
#define BEYOND_LIMIT 0.75

void regul_ladder_init(struct regul_ladder *ladder, int team, int cpus)
{
    short falling[REGUL_MAX_RUNGS];
    int count = 0;
    if (team > cpus)
        falling[count++] = (short)cpus;
    for (int cores = MIN(team, cpus); cores > 1 && count < REGUL_MAX_RUNGS - 1; cores = cores * 3 / 4)
        falling[count++] = (short)cores;
    falling[count++] = 1;
    ladder->rungs = count;
    for (int rung = 0; rung < count; rung++)
        ladder->cores[rung] = falling[count - 1 - rung];
}

int regul_ladder_find(const struct regul_ladder *ladder, double cores)
{
    int rung = ladder->rungs - 1;
    while (rung > 0 && ladder->cores[rung] > cores)
        rung--;
    return rung;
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
static double core_speed(const struct regul_ladder *ladder, const struct regul_point *estimate, int home)
{
    for (int rung = 0; rung < home; rung++)
        if (estimate[rung].speed > 0)
            return estimate[rung].speed / ladder->cores[rung];
    return 1.0 / ladder->cores[home];
}

/* How much better a rung is than home, after the threshold for its direction. Above 0 it is worth a move. */
static double merit(const struct regul_ladder *ladder, const struct regul_point *estimate,
                    const struct regul_policy *policy, int home, int rung, double errors)
{
    if (rung == home || estimate[rung].speed <= 0)
        return 0;
    double speed = shifted(estimate[rung], errors);
    double there = sustained(speed, ladder->cores[rung], policy);
    double here = sustained(1, ladder->cores[home], policy);
    double for_speed = there - here * (rung < home ? FOLD_ABOVE_SPEED : UNFOLD_ABOVE_SPEED);
    if (!policy->waiting)
        return for_speed;
    double unit = rung == 0 ? speed : core_speed(ladder, estimate, home);
    double price = policy->min_gain + (rung > home ? GAIN_GAP * MIN(1, 2.5 * (1 - policy->min_gain)) : 0);
    return for_speed - price * unit * (ladder->cores[rung] - ladder->cores[home]);
}

bool regul_would_move(const struct regul_controller *controller, const struct regul_ladder *ladder,
                      const struct regul_point *estimate, const struct regul_policy *policy, int rung,
                      double errors)
{
    return merit(ladder, estimate, policy, controller->rung, rung, errors) > 0;
}

int regul_decide(struct regul_controller *controller, const struct regul_ladder *ladder,
                 const struct regul_point *estimate, const struct regul_policy *policy)
{
    int home = controller->rung, best = home;
    double best_merit = 0;
    for (int rung = 0; rung < ladder->rungs; rung++) {
        /* Competition makes timings noisy, and is itself the reason to fold. */
        double proof = (policy->waiting && rung < home ? 0.5 : 1.0) + 0.75 * controller->reversals;
        double value = merit(ladder, estimate, policy, home, rung, -proof);
        if (value > best_merit) {
            best_merit = value;
            best = rung;
        }
    }
    if (best != home) {
        short direction = best > home ? 1 : -1;
        if (direction == -controller->direction && controller->reversals < 4)
            controller->reversals++;
        controller->direction = direction;
        controller->rung = (short)best;
    }
    return best;
}
