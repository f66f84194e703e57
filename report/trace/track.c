#include "report/trace/track.h"

#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/run/heap.h"

void track_flush(struct track_writer *writer)
{
    struct extent added = scratch_append(SCRATCH_TRACKS, writer->steps, writer->count * sizeof(struct step));
    if (writer->extent.size)
        writer->extent.size += added.size;
    else
        writer->extent = added;
    writer->count = 0;
}

struct extent track_end(struct track_writer *writer)
{
    track_flush(writer);
    struct extent extent = writer->extent;
    writer->extent.size = 0;
    return extent;
}

static int64_t length(const struct track *track)
{
    return track->extent.size / (int64_t)sizeof(struct step);
}

static const struct step *step_at(struct track *track, int64_t position)
{
    if (!track->block || position < track->first || position >= track->first + track->count) {
        if (!track->block)
            track->block = heap_alloc(track->block_steps, sizeof(struct step));
        /* Moves go both ways, so a part of the block lies behind the position. */
        int64_t behind = position < track->first ? track->block_steps / 4 * 3 : track->block_steps / 4;
        track->first = MAX(position - behind, 0);
        track->count = MIN(track->block_steps, length(track) - track->first);
        scratch_read(&track->extent, track->first * sizeof(struct step), track->block,
                     track->count * sizeof(struct step));
    }
    return &track->block[position - track->first];
}

/* An exponential search from the last position, followed by a binary search. */
const struct step *track_seek(struct track *track, int64_t time_ns)
{
    int64_t count = length(track), low = track->position, high = track->position;
    if (count == 0)
        return NULL;
    for (int64_t stride = 1; low >= 0 && step_at(track, low)->time_ns > time_ns; stride *= 2) {
        high = low;
        low = MAX(low - stride, -1);
    }
    for (int64_t stride = 1; high < count && step_at(track, high)->time_ns <= time_ns; stride *= 2) {
        low = high;
        high = MIN(high + stride, count);
    }
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(step_at(track, middle)->time_ns <= time_ns ? &low : &high) = middle;
    }
    track->position = MAX(low, 0);
    return low < 0 ? NULL : step_at(track, low);
}

const struct step *track_back(struct track *track)
{
    return track->position > 0 ? step_at(track, --track->position) : NULL;
}

void track_release(struct track *track)
{
    free(track->block);
    track->block = NULL;
}
