/* Temporary files, which hold whatever grows with a trace's length. Each peer appends to its own, and reads
 * anybody's. If the disk fails, the command ends with a message. A process has one scratch at a time. */
#ifndef REGUL_REPORT_TRACE_SCRATCH_H
#define REGUL_REPORT_TRACE_SCRATCH_H

#include <stdint.h>

#include "report/trace/peers.h"

/* What is appended to one stream lies end to end. */
enum scratch_stream {
    SCRATCH_RECORDS,
    SCRATCH_TRACKS,
    SCRATCH_STREAMS,
};

struct extent {
    int64_t file, offset, size;
};

/* All peers call it. It uses the first of the folders that the first peer can write to; the list ends with
 * NULL. Returns false, for all, after a message. */
bool scratch_open(const struct peers *peers, const char *const *folders);

struct extent scratch_append(enum scratch_stream stream, const void *data, size_t size);

void scratch_read(const struct extent *extent, int64_t offset, void *data, size_t size);

/* All peers call it, and may then read all that any has written. Returns everybody's items in order, to be
 * freed, and changes count to their number. */
void *scratch_share(const void *items, size_t *count, size_t size);

/* All peers call it. */
void scratch_close(void);

#endif
