/* What trials may lose: a small part of the time that passes. One budget serves all of a team's regions.
 * Pure. */
#ifndef REGUL_POLICY_BUDGET_H
#define REGUL_POLICY_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

struct regul_budget {
    double credit_ns;
    double advance_ns; /* what a region may overdraw while its verdict is open */
    int64_t began_ns, funded_at_ns;
};

/* Adds the credit for the time until now. A zeroed budget counts from began_ns. */
void regul_budget_fund(struct regul_budget *budget, bool waited_for, int64_t began_ns, int64_t now_ns);

#endif
