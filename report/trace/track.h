/* A thread's track: the call path that it was in at each moment, kept in a scratch file. */
#pragma once

#include "report/trace/scratch.h"

#define TRACK_NOWHERE UINT32_MAX /* a worker between two regions */

/* The thread is on this path from time_ns until the next step. */
struct step {
    int64_t time_ns;
    uint32_t node;
    uint32_t team; /* at a fork, twice the team's number, plus one if it is folded; otherwise 0 */
};

struct track_writer {
    struct extent extent;
    size_t count;
    struct step steps[4096];
};

void track_flush(struct track_writer *writer);

static inline void track_add(struct track_writer *writer, struct step step)
{
    writer->steps[writer->count++] = step;
    if (writer->count == sizeof writer->steps / sizeof step)
        track_flush(writer);
}

/* Returns the track's extent in the scratch file, and makes the writer ready for the next track. */
struct extent track_end(struct track_writer *writer);

/* The steps that are read at once: for a few tracks, and for those of all threads. */
#define TRACK_LARGE_BLOCK 2048
#define TRACK_SMALL_BLOCK 128

/* Reads a track in either direction. Short moves are cheap. Set the first two fields, and zero the rest. */
struct track {
    struct extent extent;
    int block_steps;
    struct step *block;
    int64_t first, count; /* the steps in the block */
    int64_t position;
};

/* Moves to the step that holds a moment and returns it, or NULL if the track begins later. */
const struct step *track_seek(struct track *track, int64_t time_ns);

/* Moves to the step before and returns it, or NULL. */
const struct step *track_back(struct track *track);

/* Frees the cached block. The track can still be read. */
void track_release(struct track *track);
