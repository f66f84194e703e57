#include "libregul/policy/budget.h"

#include "libregul/base/util.h"

#define FIRST_CREDIT_NS 2e6
#define RATE 0.005
/* Others lose more by waiting than a trial costs. */
#define RATE_WHILE_WAITED_FOR 0.01
#define ADVANCE_WHILE_WAITED_FOR 0.08
#define FIRST_ADVANCE_NS 2e7

void regul_budget_fund(struct regul_budget *budget, bool waited_for, int64_t began_ns, int64_t now_ns)
{
    if (!budget->began_ns) {
        budget->began_ns = budget->funded_at_ns = began_ns;
        budget->credit_ns = FIRST_CREDIT_NS;
    }
    double age_ns = (double)(now_ns - budget->began_ns);
    budget->credit_ns +=
        (double)(now_ns - budget->funded_at_ns) * (waited_for ? RATE_WHILE_WAITED_FOR : RATE);
    budget->advance_ns = waited_for ? FIRST_ADVANCE_NS + ADVANCE_WHILE_WAITED_FOR * age_ns : RATE * age_ns;
    budget->funded_at_ns = now_ns;
}
