/* Writes region statistics with known figures, for a team of four. Each line of input is one of:
 *
 *   note TEXT
 *   quota CPUS
 *   OFFSET CALLS MILLISECONDS SPEEDUP CORES WAY REASON ESTIMATOR OBJECT
 *
 * or adds a detail to the last region:
 *
 *   because TEXT
 *   saved MILLISECONDS
 *   unknown CAUSE MILLISECONDS
 *   fixed CORES RATIO
 *   observed COUNT TRIED UNAFFORDABLE */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/store/region_stats.h"

static struct regul_region_stats *add_region(char *text)
{
    double field[8];
    for (int i = 0; i < 8; i++)
        field[i] = strtod(text, &text);
    struct regul_region_stats *region = regul_stats_add(text + strspn(text, " "), (uint64_t)field[0]);
    region->team = region->full_cores = 4;
    region->time_ns = (int64_t)(field[2] * 1e6);
    region->speedup = (float)field[3];
    region->cores = (uint16_t)field[4];
    region->way = (uint8_t)field[5];
    region->reason = (uint8_t)field[6];
    region->predicted = field[7] == REGUL_ESTIMATOR_MODEL;
    region->calls[region->way] = (uint64_t)field[1];
    region->freed_ns = region->time_ns * (region->full_cores - region->cores);
    region->way_ns[region->way] = region->time_ns;
    return region;
}

static void add_detail(struct regul_region_stats *region, char *text)
{
    const char *word = strsep(&text, " ");
    struct regul_savings_stats *savings = &region->savings;
    if (strcmp(word, "because") == 0) {
        snprintf(region->not_carried, sizeof region->not_carried, "%.95s", text);
        return;
    }
    double first = strtod(text, &text), second = strtod(text, &text), third = strtod(text, &text);
    if (strcmp(word, "saved") == 0) {
        savings->saved_ns = first * 1e6;
        savings->counted_ns = region->time_ns;
    } else if (strcmp(word, "unknown") == 0) {
        savings->unknown_ns[(int)first] = (int64_t)(second * 1e6);
        savings->counted_ns = region->time_ns;
    } else if (strcmp(word, "fixed") == 0) {
        int index = (int)first - 1;
        savings->fixed_cores[index] = (uint16_t)first;
        savings->fixed[index].unfolded_ns = (double)region->time_ns + savings->saved_ns;
        savings->fixed[index].folded_ns = savings->fixed[index].unfolded_ns * second;
    } else {
        savings->observations = (uint64_t)first;
        savings->tried = second != 0;
        savings->unaffordable = third != 0;
    }
}

int main(void)
{
    struct regul_process_stats *process = regul_stats_open();
    process->usable_cores = 4;
    struct regul_region_stats *region = NULL;
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "note ", 5) == 0)
            snprintf(process->note, sizeof process->note, "%.200s", line + 5);
        else if (strncmp(line, "quota ", 6) == 0)
            process->quota = strtof(line + 6, NULL);
        else if (isdigit((unsigned char)line[0]))
            region = add_region(line);
        else if (region)
            add_detail(region, line);
    }
}
