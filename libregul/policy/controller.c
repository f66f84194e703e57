#include "libregul/policy/controller.h"

#include <math.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

#define MOST_REVERSALS 4

static bool is_beyond_limit(const struct regul_choice *choice, int level)
{
    return regul_exceeds_limit(&choice->terms, choice->candidates->cores[level]);
}

/* A short trial beyond the limit is faster than the level would be in the long run. */
static double sustained_log_time(const struct regul_choice *choice, int level)
{
    double excess = is_beyond_limit(choice, level)
                        ? regul_log(choice->candidates->cores[level] / choice->terms.limit)
                        : 0;
    return choice->curve->log_time[level] + regul_parameters.beyond_limit * excess;
}

static double error(const struct regul_choice *choice, int level, int base)
{
    return __builtin_sqrt(regul_curve_variance(choice->curve, level, base));
}

double regul_loss(const struct regul_choice *choice, int level)
{
    int top = regul_top_level(choice->candidates);
    double slowdown = sustained_log_time(choice, level) - sustained_log_time(choice, top);
    return MAX(1 - regul_exp(-slowdown - MIN(2 * error(choice, level, top), regul_parameters.loss_margin)),
               0);
}

/* The logarithm of how much faster the higher level must be, for its further cores to be worth their price.
 */
static double required_gain(const struct regul_choice *choice, int lower, int higher, double price)
{
    const short *cores = choice->candidates->cores;
    int priced = cores[higher] - MAX(cores[lower], choice->terms.unpriced);
    if (price <= 0 || priced <= 0)
        return 0;
    return regul_log(1 + price * priced * regul_exp(regul_curve_slowdown(choice->curve, lower, 0)));
}

double regul_advantage(const struct regul_choice *choice, int level, int current)
{
    const short *cores = choice->candidates->cores;
    double tie = choice->terms.overspent ? 0 : regul_parameters.tie;
    double for_speed = sustained_log_time(choice, current) - sustained_log_time(choice, level) -
                       tie * M_LOG2E * regul_log((double)cores[level] / cores[current]) -
                       regul_parameters.hysteresis;
    return level < current ? for_speed + required_gain(choice, level, current, choice->terms.give_below)
                           : for_speed - required_gain(choice, current, level, choice->terms.take_above);
}

/* In standard errors. A guess is followed as it is, and so is a limit. Giving up cores for others needs less
 * certainty, because their load makes the timings noisy. */
static double margin(const struct regul_controller *controller, const struct regul_choice *choice, int level)
{
    bool down = level < controller->level;
    if (!regul_curve_is_known(choice->curve) ||
        (is_beyond_limit(choice, controller->level) &&
         level == regul_candidates_find(choice->candidates, choice->terms.limit)))
        return 0;
    return (down && choice->terms.give_below > 0 ? 0.5 : 1) +
           regul_parameters.reversal_margin * controller->reversals;
}

static void move(struct regul_controller *controller, int level)
{
    short direction = level > controller->level ? 1 : -1;
    if (direction == -controller->direction && controller->reversals < MOST_REVERSALS)
        controller->reversals++;
    controller->direction = direction;
    controller->level = (short)level;
}

void regul_decide(struct regul_controller *controller, const struct regul_choice *choice)
{
    if (!regul_can_run(choice, controller->level))
        controller->level = (short)regul_top_level(choice->candidates);
    int current = controller->level, best = current;
    double best_advantage = 0;
    for (int level = 0; level < choice->candidates->levels; level++) {
        double advantage = regul_advantage(choice, level, current) -
                           margin(controller, choice, level) * error(choice, level, current);
        if (advantage > best_advantage && regul_can_run(choice, level)) {
            best_advantage = advantage;
            best = level;
        }
    }
    if (best != current)
        move(controller, best);
}
