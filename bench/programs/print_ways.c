/* Prints a line for each entry in a folder of region statistics: its team size, its calls, its nanoseconds
 * (in total, by turns and carried), and its name. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/store/region_stats.h"
#include "report/run/symbols.h"

static void print_entry(void *context, const struct regul_process_stats *process,
                        const struct regul_region_stats *region, const char *object)
{
    (void)context;
    (void)process;
    if (!region)
        return;
    uint64_t calls = 0;
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        calls += region->calls[way];
    struct regul_place place;
    regul_find_place(object, region->offset, &place);
    printf("%d %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %s+0x%" PRIx64 " %.60s\n", region->team, calls,
           region->time_ns, region->way_ns[REGUL_WAY_TURNS], region->way_ns[REGUL_WAY_CARRY],
           basename(object), region->offset, place.function);
}

int main(int argc, char **argv)
{
    return argc == 2 && regul_stats_read(argv[1], false, print_entry, NULL) >= 0 ? EXIT_SUCCESS
                                                                                 : EXIT_FAILURE;
}
