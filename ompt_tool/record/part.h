/* The process's own folder in the run directory, called its part, and the mapped file "live" in it. Any
 * thread may call these. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "libregul/config/filter.h"
#include "libregul/store/live_timeline.h"

struct record_part {
    bool traced;
    const char *run, *folder;
    char *base; /* of the live file, once it is open */
    struct regul_filter filter;
    const char *counters[LIVE_COUNTERS];
    int counter_count;
};

extern struct record_part record_part;
extern bool record_on; /* the run is recorded */

/* Reads the environment at the first call, and returns record_on.
 */
bool record_configure(void);

/* Makes the part at the first call. Returns NULL if that fails, which it says once. */
struct live_process *record_process(void);

/* Marks the part as complete. */
void record_close(void);

/* Unmaps what the part has reserved beyond its share of the memory limit. Call it when that may have changed.
 */
void record_fit_memory_limit(void);

/* Unmaps all that the part has reserved and does not use yet. */
void record_stop_growing(void);

/* A zeroed record, or NULL if there is no room. Readers pass over it until it is published. */
void *record_allocate(size_t size);
live_ref record_publish(void *record, enum live_type type);

static inline live_ref record_ref(const void *record)
{
    return record ? (live_ref)((const char *)record - record_part.base) : 0;
}

static inline void *record_at(live_ref ref)
{
    return ref ? record_part.base + ref : NULL;
}

live_ref record_text(const char *text, size_t length);

/* Adds an empty track that begins at that time. Returns NULL if there is no room. */
struct live_track *record_track(uint32_t thread, int64_t from_ns);

/* Adds a note for the user to the profile. The sentence must be static, and is added only once. */
void record_note(const char *sentence);

#define RECORD_SANDBOXED "The recording is incomplete: the program installed a seccomp filter."

struct live_address record_address(const void *code);

/* Zeroed private memory that is never freed, or NULL. The program's allocator may itself be instrumented. */
void *record_scratch(size_t size);

/* Allocates disk blocks for a mapped file, since a store to a page without one would raise SIGBUS. */
bool record_reserve_disk(int fd, size_t from, size_t to);
