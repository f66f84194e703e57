/* Prints a folder of ledgers: a line of calls by way for each region, why it was not carried after a '!', and
 * each process's note after a '#'. */
#include <inttypes.h>
#include <stdio.h>

#include "libregul/store/region_stats.h"

static void print(void *unused, const struct regul_process_stats *process,
                  const struct regul_region_stats *region, const char *object)
{
    (void)unused, (void)object;
    if (region)
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n!%s\n", region->calls[REGUL_WAY_PARALLEL],
               region->calls[REGUL_WAY_TURNS], region->calls[REGUL_WAY_CARRY], region->not_carried);
    else
        printf("#%s\n", process->note);
}

int main(int argc, char **argv)
{
    return argc != 2 || regul_stats_read(argv[1], print, NULL) < 0;
}
