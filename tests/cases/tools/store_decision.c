/* Stores an entry in the decision cache, and prints whether it can be loaded again. A regulated program
 * would do for this only on an idle machine, because it stores nothing under contention. */
#include <stdio.h>

#include "libregul/store/decision_cache.h"

int main(void)
{
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES] = {{.unfolded_ns = 1000}},
                               found[REGUL_WORKLOAD_CLASSES];
    const struct regul_decision_key key = {.object_identity = 1, .team = 2, .cpus = 2};
    regul_decision_cache_queue(&key, summaries);
    regul_decision_cache_write();
    puts(regul_decision_cache_load(&key, found) && found[0].unfolded_ns == 1000 ? "remembered" : "forgotten");
}
