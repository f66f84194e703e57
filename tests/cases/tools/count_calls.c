/* Prints the region statistics in a folder, for helpers/folding.py. Each region gets a line with its calls
 * in parallel, by turns and carried, and a line with '!' and why it was not carried. Each process gets a
 * line with '#' and its note. */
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
    return argc != 2 || regul_stats_read(argv[1], false, print, NULL) < 0;
}
