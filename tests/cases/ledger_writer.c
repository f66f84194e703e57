/* Writes a ledger with known figures. Each line of input is "note TEXT", or
 * "OFFSET CALLS MILLISECONDS SPEEDUP CORES WAY REASON ESTIMATOR OBJECT" for a team of four. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/ledger.h"

static void add_region(char *text)
{
    double field[8];
    for (int i = 0; i < 8; i++)
        field[i] = strtod(text, &text);
    struct regul_ledger_region *region = regul_ledger_add(text + strspn(text, " "), (uint64_t)field[0]);
    region->team = region->full_cores = 4;
    region->time_ns = (int64_t)(field[2] * 1e6);
    region->speedup = (float)field[3];
    region->cores = (uint16_t)field[4];
    region->way = (uint8_t)field[5];
    region->reason = (uint8_t)field[6];
    region->estimator = (uint8_t)field[7];
    region->calls[region->way] = (uint64_t)field[1];
    region->freed_ns = region->time_ns * (region->full_cores - region->cores);
}

int main(void)
{
    struct regul_ledger_process *process = regul_ledger_open();
    process->usable_cores = 4;
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "note ", 5) == 0)
            snprintf(process->note, sizeof process->note, "%.200s", line + 5);
        else
            add_region(line);
    }
}
