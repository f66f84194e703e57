/* Event counts over a span of time, scaled for multiplexing, and their formatting. Pure. */
#pragma once

#include "lab/event.h"
#include "libregul/counters/kernel_event.h"

/* The kernel multiplexes events when they outnumber the hardware counters. A count starts zeroed, and counts
 * can be added over time and over threads. */
struct lab_count {
    double events;                 /* scaled up for multiplexing, except over unseen_ns */
    double enabled_ns, running_ns; /* how long the event was enabled, and how long it had a counter */
    double unseen_ns;              /* the part of enabled_ns from intervals with no counter at all */
};

struct lab_count lab_count_between(const struct regul_kernel_reading *start,
                                   const struct regul_kernel_reading *end);

void lab_count_add(struct lab_count *sum, const struct lab_count *count);

/* Returns the estimated number of events, or NAN if the event never had a counter. */
double lab_count_value(const struct lab_count *count);

static inline bool lab_count_scaled(const struct lab_count *count)
{
    return count->running_ns < count->enabled_ns;
}

static inline double lab_count_running_percent(const struct lab_count *count)
{
    return lab_count_scaled(count) ? 100 * count->running_ns / count->enabled_ns : 100;
}

/* A rate is printed as per_second / divisor, followed by the words, such as "k/s". */
struct lab_scale {
    double divisor;
    const char *words;
};

struct lab_scale lab_scale_for(double per_second, enum lab_unit unit);

struct lab_rate_text {
    char text[32];
};

/* Such as "12.3 k/s", "0.98 CPUs" or "21.0 GB/s", and "-" for NAN. */
struct lab_rate_text lab_rate_text(double per_second, enum lab_unit unit);
