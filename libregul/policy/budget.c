#include "libregul/policy/budget.h"

#include "libregul/policy/parameters.h"

static double earned_ns(int64_t age_ns)
{
    const struct regul_parameters *parameters = &regul_parameters;
    return MAX(parameters->trial_rate * (double)age_ns,
               MIN(parameters->early_rate * (double)age_ns, (double)parameters->early_ns));
}

void regul_budget_fund(struct regul_budget *budget, bool others_wait, int64_t began_ns, int64_t now_ns)
{
    const struct regul_parameters *parameters = &regul_parameters;
    if (!budget->began_ns) {
        budget->began_ns = budget->funded_at_ns = began_ns;
        budget->credit_ns = budget->recheck_credit_ns = (double)parameters->first_credit_ns;
    }
    double span_ns = (double)(now_ns - budget->funded_at_ns);
    budget->credit_ns += others_wait ? parameters->waited_rate * span_ns
                                     : earned_ns(now_ns - budget->began_ns) -
                                           earned_ns(budget->funded_at_ns - budget->began_ns);
    if (others_wait && !budget->others_waited)
        budget->credit_ns += (double)parameters->early_ns / 3;
    budget->others_waited |= others_wait;
    budget->recheck_credit_ns += parameters->recheck_rate * span_ns;
    budget->funded_at_ns = now_ns;
}

/* A stall, or the set-up of the first fold, must not make all further trials look costly. */
void regul_budget_add_change(struct regul_budget *budget, double cost_ns)
{
    double most_ns = 4 * budget->change_ns + (double)regul_parameters.observation_ns / 4;
    budget->change_ns += regul_parameters.smoothing * (MIN(cost_ns, most_ns) - budget->change_ns);
}

void regul_budget_add_loan(struct regul_budget *budget, int64_t busy_ns, bool lent)
{
    budget->unlent_ns = lent ? 0 : budget->unlent_ns + busy_ns;
    if (budget->unlent_ns > regul_parameters.loan_ns) {
        regul_backoff_extend(&budget->futile, regul_parameters.failure, budget->funded_at_ns);
        budget->unlent_ns = 0;
    } else if (lent) {
        budget->futile.length_ns = 0;
    }
}

static double part_of_run(double max_slowdown)
{
    return max_slowdown / (1 + max_slowdown);
}

static double spare_ns(const struct regul_budget *budget, double max_slowdown)
{
    return part_of_run(max_slowdown) * (double)(budget->funded_at_ns - budget->began_ns) - budget->given_ns;
}

double regul_budget_usual_ns(const struct regul_budget *budget)
{
    return (double)regul_parameters.first_credit_ns + earned_ns(budget->funded_at_ns - budget->began_ns);
}

/* Under --max-slowdown, trials may still cost what they would if nobody waited. A trial may cost twice as
 * much as expected. */
double regul_budget_for_trials_ns(const struct regul_budget *budget, double max_slowdown)
{
    double usual_ns = regul_budget_usual_ns(budget);
    return MAX(max_slowdown < 0 ? budget->credit_ns
                                : MIN(budget->credit_ns, (spare_ns(budget, max_slowdown) + usual_ns) / 2),
               0);
}

/* The reserve grows with the run, so it is a margin for errors in the estimated losses, and loans get longer.
 */
double regul_budget_reserve(const struct regul_budget *budget, double max_slowdown, double call_ns)
{
    double span_ns = (double)regul_parameters.loan_ns + budget->change_ns / regul_parameters.hysteresis +
                     regul_parameters.reserve * (double)(budget->funded_at_ns - budget->began_ns);
    return spare_ns(budget, max_slowdown) / (part_of_run(max_slowdown) * span_ns + call_ns / 2);
}
