/* Temporary files, which hold whatever grows with a trace's length. Each analyser appends to its own, and can
 * read all. An I/O error prints a message and exits. The state is global, and not thread-safe. */
#pragma once

#include <stdint.h>

#include "report/trace/analysers.h"

/* Each stream has its own file, so consecutive appends to one stream are contiguous. */
enum scratch_stream {
    SCRATCH_RECORDS,
    SCRATCH_TRACKS,
    SCRATCH_STREAMS,
};

struct extent {
    int64_t file, offset, size;
};

/* Collective. It uses the first folder in the NULL-terminated list that analyser 0 can write to. On failure
 * it prints a message, and returns false in every analyser. */
bool scratch_open(const struct analysers *analysers, const char *const *folders);

struct extent scratch_append(enum scratch_stream stream, const void *data, size_t size);

void scratch_read(const struct extent *extent, int64_t offset, void *data, size_t size);

/* Collective. Afterwards each analyser can read all that the others have written. Returns all analysers'
 * items in order, which the caller frees, and changes count to their number. */
void *scratch_share(const void *items, size_t *count, size_t size);

/* Collective. */
void scratch_close(void);
