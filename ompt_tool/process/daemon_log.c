#include "ompt_tool/process/daemon_log.h"

#include <stdatomic.h>
#include <stddef.h>

static struct live_track *_Atomic available_track; /* NULL while a thread writes it */

void daemon_log_begin(struct live_track *track)
{
    available_track = track;
}

void daemon_log_set(struct live_levels levels, int64_t now_ns)
{
    struct live_track *track = atomic_exchange(&available_track, NULL);
    if (!track)
        return;
    live_track_set(track, levels, now_ns);
    available_track = track;
}
