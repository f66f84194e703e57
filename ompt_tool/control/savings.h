/* Keeps the ledger's estimate of the time that folding has saved. */
#ifndef REGUL_CONTROL_SAVINGS_H
#define REGUL_CONTROL_SAVINGS_H

#include "ompt_tool/fold/team.h"

/* Does what regul_tuner_conclude does for the region's judge, and counts the observation that it ends. */
void savings_conclude(const struct team *team, struct region *region,
                      const struct regul_policy_inputs *inputs, bool overran);

#endif
