/* Has a team take turns on all the CPUs with other regulated programs, when libregul/policy/gang.h calls for
 * it. The team waits for its turn only at a barrier or before a call, where no thread needs the master. It
 * holds the CPUs only within a call. Only the master calls these. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Call it at each barrier of a real team, while there is contention or the team is a member, and once
 * more afterwards. */
void gang_at_barrier(struct regulator *regulator);

/* Call the first before each call of a member, and the second after each of a team that is willing. */
void gang_begin_call(struct regulator *regulator);
void gang_end_call(struct regulator *regulator);

/* Call it when the master ends. */
void gang_leave(struct regulator *regulator);

void gang_after_fork(void);
