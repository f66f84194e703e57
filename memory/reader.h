/* Creates and reads the journal, in the regul process. Not thread-safe. */
#pragma once

#include <stdbool.h>

#include "memory/journal.h"

#define READER_OVERWRITTEN UINT64_MAX

struct reader {
    struct journal *journal;
    int fd;
    uint64_t tail;
    int64_t stalled_since_ns;
};

enum reader_result {
    READER_EVENT,
    READER_NONE,    /* there is no event up to that time */
    READER_STALLED, /* the next event is half written: try again later */
};

/* Creates a journal, and exports its path in the environment. Returns 0 or -errno. */
int reader_open(struct reader *reader);
void reader_close(struct reader *reader);

/* Takes the next event, unless it is later than until_ns. An event that stays half written, as when its
 * writer was killed, is skipped after a timeout and counted as lost. */
enum reader_result reader_next(struct reader *reader, uint64_t until_ns, struct journal_event *event);

/* Returns the code address of the region that a team ran at a time, 0 for none, or READER_OVERWRITTEN. */
uint64_t reader_region(const struct reader *reader, int team, uint64_t time_ns);
