/* Does the arithmetic for a region's statistics, from which the summary, 'regul top' and the recorder report.
 * No decision depends on them. Only the region's master calls these. */
#pragma once

#include "libregul/ipc/link.h"
#include "ompt_tool/control/region.h"

/* Adds that much time, spent in that way on that many cores, of which freed_cores were given up. */
void statistics_add_time(const struct region *region, enum regul_way way, int64_t time_ns, int cores,
                         int freed_cores);

/* A barrier interval has given up cores. The end of its call will count all its time on all its cores. */
void statistics_add_interval(const struct region *region, int64_t time_ns, int freed_cores);

/* Copies the tuner's estimate, and its choice if it is free to choose. own_fork is as in struct plan, for
 * the last call. */
void statistics_update(const struct region *region, bool tuned, bool own_fork);

/* The region runs on all its cores, in turn with other programs. */
void statistics_note_gang(const struct region *region);

/* Why the tuner has chosen the cores that it has. */
enum regul_reason statistics_tuned_reason(const struct region *region);

struct regul_link_region statistics_for_daemon(const struct region *region);

/* Adds a call that was confined to its rank's part of the node, and so cannot be compared with any other. */
void statistics_add_confined(const struct region *region, int64_t time_ns, bool borrowed);

/* The region's totals so far, as the daemon's history counts them. */
struct regul_link_usage statistics_usage(const struct region *region);
