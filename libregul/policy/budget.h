/* Limits the time that trials may lose to a small fraction of the elapsed time. All of a team's regions
 * share one budget. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct regul_budget {
    double credit_ns;    /* earned over time, and spent by trials */
    double overdraft_ns; /* what may be spent beyond the credit on levels that are still undecided */
    int64_t began_ns, funded_at_ns;
};

/* Adds the credit for the time until now. A zeroed budget counts from began_ns. */
void regul_budget_fund(struct regul_budget *budget, bool waited_for, int64_t began_ns, int64_t now_ns);
