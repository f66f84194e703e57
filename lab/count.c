#include "lab/count.h"

#include <math.h>
#include <stdio.h>

#include "libregul/base/util.h"

struct lab_count lab_count_between(const struct regul_kernel_reading *start,
                                   const struct regul_kernel_reading *end)
{
    struct lab_count count = {.events = (double)(int64_t)(end->count - start->count),
                              .enabled_ns = (double)(int64_t)(end->enabled_ns - start->enabled_ns),
                              .running_ns = (double)(int64_t)(end->running_ns - start->running_ns)};
    if (count.running_ns <= 0)
        count.unseen_ns = count.enabled_ns;
    else if (lab_count_scaled(&count))
        count.events *= count.enabled_ns / count.running_ns;
    return count;
}

void lab_count_add(struct lab_count *sum, const struct lab_count *count)
{
    sum->events += count->events;
    sum->enabled_ns += count->enabled_ns;
    sum->running_ns += count->running_ns;
    sum->unseen_ns += count->unseen_ns;
}

double lab_count_value(const struct lab_count *count)
{
    if (count->unseen_ns <= 0)
        return count->events;
    double seen_ns = count->enabled_ns - count->unseen_ns;
    return seen_ns > 0 ? count->events * count->enabled_ns / seen_ns : NAN;
}

struct lab_scale lab_scale_for(double per_second, enum lab_unit unit)
{
    static const struct lab_scale steps[] = {{1, "/s"}, {1e3, "k/s"}, {1e6, "M/s"}, {1e9, "G/s"}};
    if (unit != LAB_EVENTS)
        return (struct lab_scale){1e9, unit == LAB_BYTES ? "GB/s" : "CPUs"};
    size_t step = 0;
    while (step + 1 < REGUL_COUNT(steps) && fabs(per_second) >= steps[step + 1].divisor)
        step++;
    return steps[step];
}

struct lab_rate_text lab_rate_text(double per_second, enum lab_unit unit)
{
    struct lab_rate_text rate = {"-"};
    struct lab_scale scale = lab_scale_for(per_second, unit);
    double shown = per_second / scale.divisor;
    if (!isnan(shown))
        snprintf(rate.text, sizeof rate.text, "%.*f %s", shown < 10 ? 2 : shown < 100, shown, scale.words);
    return rate;
}
