#include "memory/reader.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define MAX_STALL_NS (200 * REGUL_MS)

/* The file has no name, so nothing is left behind however regul ends. */
int reader_open(struct reader *reader)
{
    *reader = (struct reader){.fd = memfd_create("regul-journal", MFD_CLOEXEC)};
    if (reader->fd < 0)
        return -errno;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), reader->fd);
    void *start = MAP_FAILED;
    sighandler_t handler = signal(SIGXFSZ, SIG_IGN); /* 'ulimit -f' applies to a memfd too */
    if (ftruncate(reader->fd, sizeof *reader->journal) == 0 && setenv(JOURNAL_VARIABLE, path, 1) == 0)
        start = mmap(NULL, sizeof *reader->journal, PROT_READ | PROT_WRITE, MAP_SHARED, reader->fd, 0);
    int code = errno;
    signal(SIGXFSZ, handler);
    if (start == MAP_FAILED) {
        close(reader->fd);
        return -code;
    }
    reader->journal = start;
    reader->journal->magic = JOURNAL_MAGIC;
    return 0;
}

void reader_close(struct reader *reader)
{
    munmap(reader->journal, sizeof *reader->journal);
    close(reader->fd);
}

static void advance(struct reader *reader)
{
    reader->stalled_since_ns = 0;
    /* Orders the reading of the event before a writer's reuse of its entry. */
    atomic_store_explicit(&reader->journal->tail, ++reader->tail, memory_order_release);
}

enum reader_result reader_next(struct reader *reader, uint64_t until_ns, struct journal_event *event)
{
    struct journal *journal = reader->journal;
    for (;; advance(reader)) {
        const struct journal_entry *entry = &journal->entries[reader->tail % JOURNAL_ENTRIES];
        if (entry->sequence == reader->tail + 1) {
            if (entry->event.time_ns > until_ns)
                return READER_NONE;
            *event = entry->event;
            advance(reader);
            return READER_EVENT;
        }
        uint64_t waiting = journal->head - reader->tail;
        if (waiting == 0 || waiting > JOURNAL_ENTRIES)
            return READER_NONE;
        int64_t now_ns = regul_now_ns();
        if (!reader->stalled_since_ns)
            reader->stalled_since_ns = now_ns;
        if (now_ns - reader->stalled_since_ns < MAX_STALL_NS)
            return READER_STALLED;
        journal->lost++;
    }
}

uint64_t reader_region(const struct reader *reader, int team, uint64_t time_ns)
{
    const struct journal_team *ring = &reader->journal->teams[team];
    uint64_t later = ring->count, oldest = later < JOURNAL_CHANGES ? 0 : later - JOURNAL_CHANGES + 1;
    /* Search backwards from the newest change in doubling strides, since the oldest may be overwritten. */
    uint64_t found = later;
    for (uint64_t stride = 1;; stride *= 2) {
        if (found == oldest)
            return oldest ? READER_OVERWRITTEN : 0;
        later = found;
        found -= MIN(stride, found - oldest);
        if (ring->changes[found % JOURNAL_CHANGES].time_ns <= time_ns)
            break;
    }
    while (later - found > 1) {
        uint64_t middle = found + (later - found) / 2;
        if (ring->changes[middle % JOURNAL_CHANGES].time_ns <= time_ns)
            found = middle;
        else
            later = middle;
    }
    uint64_t code = ring->changes[found % JOURNAL_CHANGES].code;
    return ring->count - found < JOURNAL_CHANGES ? code : READER_OVERWRITTEN;
}
