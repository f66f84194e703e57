/* Accounts for the time that regul costs a team: in trials, in changing its cores, and in giving cores to
 * others. All of the team's regions share one budget. It starts zeroed. Pure. */
#pragma once

#include "libregul/policy/backoff.h"

struct regul_budget {
    double credit_ns;         /* for trials. It is earned over time, and from what folding saves */
    double recheck_credit_ns; /* the part of it that may go to trials that are expected to change nothing */
    double change_ns;         /* what one change of the cores costs, as a moving average */
    double given_ns;          /* lost by giving up cores for jobs and other programs */
    int64_t unlent_ns;        /* spent folded for their sake since a core was last lent */
    struct regul_backoff futile; /* until it ends, a waiting job is no reason to fold */
    int64_t began_ns, funded_at_ns;
    bool others_waited; /* at any time */
};

/* Adds the credit for the time until now. The first call sets the start to began_ns. */
void regul_budget_fund(struct regul_budget *budget, bool others_wait, int64_t began_ns, int64_t now_ns);

void regul_budget_add_change(struct regul_budget *budget, double cost_ns);

/* Adds calls that were slowed for the sake of a job. It notices when that lends nothing, as for a region that
 * alternates quickly with one that needs its cores. */
void regul_budget_add_loan(struct regul_budget *budget, int64_t busy_ns, bool lent);

/* What trials may have cost so far in a run for whose cores nobody waits. */
double regul_budget_usual_ns(const struct regul_budget *budget);

/* What the next trial may cost. max_slowdown is the fraction by which the run may take longer for the sake of
 * others, or negative for no limit. */
double regul_budget_for_trials_ns(const struct regul_budget *budget, double max_slowdown);

/* The time that --max-slowdown still allows to be lost, divided by the reserve that a region needs before it
 * lends cores without restriction. That reserve depends on call_ns, the length of the region's calls. */
double regul_budget_reserve(const struct regul_budget *budget, double max_slowdown, double call_ns);
