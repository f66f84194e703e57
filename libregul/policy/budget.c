#include "libregul/policy/budget.h"

#define FIRST_CREDIT_NS 2e6
#define RATE 0.005
/* Trials may cost more while others wait for cores, because a late decision costs them more still. */
#define RATE_WHILE_WAITED_FOR 0.01
#define OVERDRAFT_WHILE_WAITED_FOR 0.08
#define FIRST_OVERDRAFT_NS 2e7

void regul_budget_fund(struct regul_budget *budget, bool waited_for, int64_t began_ns, int64_t now_ns)
{
    if (!budget->began_ns) {
        budget->began_ns = budget->funded_at_ns = began_ns;
        budget->credit_ns = FIRST_CREDIT_NS;
    }
    double age_ns = (double)(now_ns - budget->began_ns);
    budget->credit_ns +=
        (double)(now_ns - budget->funded_at_ns) * (waited_for ? RATE_WHILE_WAITED_FOR : RATE);
    budget->overdraft_ns =
        waited_for ? FIRST_OVERDRAFT_NS + OVERDRAFT_WHILE_WAITED_FOR * age_ns : RATE * age_ns;
    budget->funded_at_ns = now_ns;
}
