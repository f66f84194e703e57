#include "ompt_tool/control/savings.h"

#include "libregul/policy/savings.h"

void savings_conclude(const struct team *team, struct region *region,
                      const struct regul_policy_inputs *inputs, bool overran)
{
    const struct call *call = &team->call;
    const struct regul_tuner before = region->tuner;
    regul_tuner_conclude(&region->tuner, inputs, overran);
    bool interval = call->intervals == region;
    if (call->intervals && !interval)
        return; /* the call's intervals have been counted */
    bool folded =
        before.level < before.candidates.levels - 1 && (interval || call->way != REGUL_WAY_PARALLEL);
    regul_savings_count(&region->stats->savings, &(struct regul_observation){&before, &region->tuner, inputs,
                                                                             folded, overran, interval});
}
