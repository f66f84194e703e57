/* A sequence of records of one size in the scratch files, which can be read by index while it grows. Reading
 * near the last few places is cheap. Set the size, and zero the rest. */
#pragma once

#include "report/run/heap.h"
#include "report/trace/scratch.h"

#define SPOOL_CACHED_BLOCKS 16

struct spool {
    size_t size;
    int64_t count;
    LIST(struct extent) blocks;
    char *tail; /* the records that are in no block yet */
    struct {
        int64_t block;
        char *records;
    } cached[SPOOL_CACHED_BLOCKS];
};

void spool_add(struct spool *spool, const void *record);

/* The record lasts until the next call. */
const void *spool_at(struct spool *spool, int64_t index);

void spool_free(struct spool *spool);
