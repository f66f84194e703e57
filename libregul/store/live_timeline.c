#include "libregul/store/live_timeline.h"

#include <string.h>

#include "libregul/base/util.h"

#define FIRST_SHIFT 18 /* a quarter of a millisecond */

void live_track_begin(struct live_track *track, uint32_t thread, int64_t origin_ns, int64_t from_ns)
{
    track->thread = thread;
    track->shift = FIRST_SHIFT;
    track->origin_ns = origin_ns;
    track->from_ns = track->until_ns = MAX(from_ns, origin_ns);
}

static void merge_slices(struct live_track *track)
{
    for (size_t slice = 0; slice < LIVE_SLICES / 2; slice++)
        for (int level = 0; level < LIVE_LEVELS; level++)
            track->sums[slice][level] = track->sums[2 * slice][level] + track->sums[2 * slice + 1][level];
    memset(track->sums + LIVE_SLICES / 2, 0, sizeof track->sums / 2);
    track->shift++;
}

void live_track_set(struct live_track *track, struct live_levels levels, int64_t now_ns)
{
    int64_t at_ns = track->until_ns - track->origin_ns, end_ns = MAX(now_ns - track->origin_ns, at_ns);
    while (end_ns >> track->shift >= LIVE_SLICES)
        merge_slices(track);
    while (at_ns < end_ns) {
        int64_t slice = at_ns >> track->shift, next_ns = MIN((slice + 1) << track->shift, end_ns);
        for (int level = 0; level < LIVE_LEVELS; level++)
            track->sums[slice][level] += track->levels.at[level] * (next_ns - at_ns);
        at_ns = next_ns;
    }
    track->until_ns = track->origin_ns + end_ns;
    track->levels = levels;
}
