/* Reads the records in the ring buffer of a perf event. */
#pragma once

#include "libregul/mem/sources.h"

/* More than the longest record that regul asks for: a mapping with a path of PATH_MAX bytes. */
#define REGUL_MAX_RECORD 4352

struct regul_ring {
    struct perf_event_mmap_page *control;
    const char *data;
    uint64_t size, head, tail;
    uint64_t lost_records; /* that found the buffer full */
    uint64_t lost_samples; /* that the hardware dropped */
    uint64_t throttles;
    uint64_t loss_report_bytes; /* the part of tail that records of losses took up */
    bool was_full;

    /* Of the event, as it was opened. */
    enum regul_source_kind kind;
    unsigned accesses;
    uint64_t fields, register_mask, period;
};

/* Its pointers are valid until the ring is read again. */
struct regul_perf_record {
    const struct perf_event_header *header;
    enum regul_source_kind kind;
    pid_t pid;
    uint64_t period;                /* the events that a sample stands for */
    uint64_t page_bytes;            /* or 0 */
    const uint64_t *registers;      /* those of the mask, in order, or NULL */
    struct regul_mem_sample sample; /* without name and nodes; other kinds of record set only the time */
};

/* Makes the records that the kernel has written so far visible to regul_ring_peek. */
void regul_ring_refresh(struct regul_ring *ring);

/* Decodes the next record of interest, and leaves it in the ring. One that wraps around is copied to spare.
 * Returns false if there is none. */
bool regul_ring_peek(struct regul_ring *ring, struct regul_perf_record *record,
                     uint64_t spare[static REGUL_MAX_RECORD / 8]);

static inline void regul_ring_skip(struct regul_ring *ring, const struct regul_perf_record *record)
{
    ring->tail += record->header->size;
}

/* Gives the space of the skipped records back to the kernel. */
void regul_ring_release(struct regul_ring *ring);
