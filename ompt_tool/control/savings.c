#include "ompt_tool/control/savings.h"

#include "libregul/policy/savings.h"

void savings_conclude(const struct team *team, struct region *region, const struct regul_situation *situation,
                      bool overran)
{
    const struct call *call = &team->call;
    const struct regul_judge before = region->judge;
    regul_judge_conclude(&region->judge, situation, overran);
    bool interval = call->stretches == region;
    if (call->stretches && !interval)
        return; /* the call's intervals have been counted */
    bool folded = before.rung < before.ladder.rungs - 1 && (interval || call->way != REGUL_WAY_PARALLEL);
    regul_savings_count(
        &region->ledger->savings,
        &(struct regul_observation){&before, &region->judge, situation, folded, overran, interval});
}
