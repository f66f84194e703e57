/* Stores an entry in the decision cache, and prints whether it can be loaded again. A regulated program
 * would do for this only on an idle machine, because it stores nothing under contention. */
#include <stdio.h>

#include "libregul/store/decision_cache.h"

int main(void)
{
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES] = {{.unfolded_ns = 1000}},
                               found[REGUL_WORKLOAD_CLASSES];
    regul_decision_cache_store(1, summaries);
    puts(regul_decision_cache_load(1, found) && found[0].unfolded_ns == 1000 ? "remembered" : "forgotten");
}
