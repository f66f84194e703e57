/* A profiled process's side of the journal. It is thread-safe, never waits, and preserves errno. */
#pragma once

#include <stdbool.h>

#include "memory/journal.h"

#define EXPORTED __attribute__((visibility("default")))

/* Set while this library's own code runs, so that it does not track its own allocations. */
extern _Thread_local bool writer_busy;

/* Returns NULL if there is no journal, or not yet. */
struct journal *writer_journal(void);

/* Appends an event, and fills in its pid, and its time if that is 0. A full journal counts it as lost. */
void writer_add(struct journal_event *event);
