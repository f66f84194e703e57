/* Keeps a rank's team on its part of the node, and unfolds it onto the cores of ranks that sleep.
 *
 * A team that is larger than the part is *confined*. Its tuner takes the part for the whole machine, and does
 * not see the calls that borrow. A long call runs by turns and is *elastic*: the monitor pins it anew
 * whenever a rank lends its cores or takes them back. Only the master calls these, unless they say otherwise.
 */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Call it while the process is a rank. */
void borrowing_adjust_plan(struct regulator *regulator, const struct region *region, struct plan *plan);

/* These go around a confined call. The second returns whether it has borrowed. */
void borrowing_begin_call(struct regulator *regulator, const struct plan *plan);
bool borrowing_end_call(struct regulator *regulator);

/* The monitor calls the first whenever it wakes, and the second at each tick. */
void borrowing_follow(void);
void borrowing_tick(int64_t now_ns);
