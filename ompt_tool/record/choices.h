/* Records what the tuner knew and chose, and how the calls ran. Only a master calls these. */
#pragma once

#include "ompt_tool/control/regulator.h"
#include "ompt_tool/record/thread.h"

/* One call, over all its threads. The work includes the waits for locks. */
struct record_totals {
    int cores;
    enum regul_way way;
    int64_t work_ns, imbalance_ns, lock_ns;
};

/* Links a call path's node to the record of its region. Returns false if there is no room. */
bool record_choices_attach(struct record_thread *thread, struct live_node *node, const void *code);

/* Call it after call_end. */
void record_choices_add_call(struct live_region *region, const struct regulator *regulator,
                             const struct record_totals *totals, int64_t began_ns, int64_t ended_ns);
