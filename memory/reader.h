/* regul's side of the journal. */
#ifndef REGUL_MEMORY_READER_H
#define REGUL_MEMORY_READER_H

#include <stdbool.h>

#include "memory/journal.h"

#define READER_FORGOTTEN UINT64_MAX

struct reader {
    struct journal *journal;
    int fd;
    uint64_t tail;
    int64_t stalled_since_ns;
};

enum reader_result {
    READER_NOTE,
    READER_NONE,    /* none up to that time */
    READER_STALLED, /* the next is half written: ask again later */
};

/* Makes a journal, and names it in the environment. Returns 0 or -errno. */
int reader_open(struct reader *reader);
void reader_close(struct reader *reader);

/* Takes the next note, if it is not after the time. One that stays half written is skipped, and counted as
 * lost: after a while, or at once if the time is UINT64_MAX. */
enum reader_result reader_next(struct reader *reader, uint64_t until_ns, struct journal_note *note);

/* The code of the region that a team ran at a time, 0 for none, or READER_FORGOTTEN. */
uint64_t reader_region(const struct reader *reader, int team, uint64_t time_ns);

#endif
