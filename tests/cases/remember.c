/* Stores a decision as a regulated program does, which only does so on a calm machine. Prints whether it can
 * be recalled. */
#include <stdio.h>

#include "libregul/store/decision_cache.h"

int main(void)
{
    struct regul_lesson lessons[REGUL_BEHAVIOURS] = {{.unfolded_ns = 1000}}, found[REGUL_BEHAVIOURS];
    regul_recall_store(1, lessons);
    puts(regul_recall_load(1, found) && found[0].unfolded_ns == 1000 ? "remembered" : "forgotten");
}
