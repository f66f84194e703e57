/* Prints a line for each region in a folder of region statistics: its offset, its estimated speedup or 0,
 * whether that is measured or predicted, its seconds, and its name. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "libregul/config/settings.h"
#include "report/run/symbols.h"
#include "report/run/totals.h"

int main(int argc, char **argv)
{
    struct regul_totals totals;
    if (argc != 2 || regul_totals_read(&totals, argv[1], false) < 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < totals.region_count; i++) {
        const struct regul_region_total *region = totals.regions[i];
        struct regul_place place;
        regul_find_place(region->object, region->offset, &place);
        printf("%" PRIx64 " %f %s %f %s:%d\n", region->offset, region->longest.speedup,
               region->longest.predicted ? "predicted" : "measured", (double)region->longest.time_ns / 1e9,
               place.function, place.line);
    }
    regul_totals_free(&totals);
    return EXIT_SUCCESS;
}
