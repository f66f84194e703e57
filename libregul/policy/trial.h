/* Chooses a workload class's next trial. That is the one whose result is expected to gain the most time, if
 * it gains more than it costs and the budget covers it. Otherwise, at growing intervals, a level is checked
 * again, because a region's scaling can change while its time does not. Pure. */
#pragma once

#include "libregul/policy/workload_class.h"

/* The busy time after which an observation on that level ends. */
int64_t regul_observation_ns(const struct regul_workload_class *workload, int level,
                             const struct regul_policy_inputs *inputs);

/* Returns the level to try now, or -1. An observation takes in at least min_calls calls. */
int regul_trial_choose(struct regul_workload_class *workload, int min_calls,
                       const struct regul_policy_inputs *inputs);
