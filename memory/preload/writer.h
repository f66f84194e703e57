/* A profiled process's side of the journal. Nothing here waits, or changes errno. */
#ifndef REGUL_MEMORY_WRITER_H
#define REGUL_MEMORY_WRITER_H

#include <stdbool.h>

#include "memory/journal.h"

#define EXPORTED __attribute__((visibility("default")))

/* Set while this library is at work, so that it does not follow its own blocks. */
extern _Thread_local bool writer_busy;

/* Returns NULL if there is no journal, or not yet. */
struct journal *writer_journal(void);

/* Fills in the process, and the time if that is 0. A note that finds no room is counted as lost. */
void writer_add(struct journal_note *note);

#endif
