/* Adds samples up by structure, region and thread, so that its size does not follow the length of the run. */
#ifndef REGUL_MEMORY_TALLY_H
#define REGUL_MEMORY_TALLY_H

#include "memory/structure.h"

#define LINE_BYTES 64
#define LINE_WORDS 16
#define TALLY_LINES (1 << 13)

/* A sample, with all that is known of it. */
struct access {
    struct regul_mem_sample sample;
    struct range range; /* whose value is the structure */
    struct region *region;
    pid_t pid;
    int thread;             /* its label */
    uint64_t touched_bytes; /* of a first touch */
    bool exact;             /* the address is more than the array's */
};

struct touch {
    struct {
        struct structure *structure;
        struct region *region;
        int32_t thread, node;
    } key;
    uint64_t bytes;
};

struct use {
    struct {
        struct structure *structure;
        struct region *region;
    } key;
    uint64_t reads, writes, latency_cycles, local, remote;
    uint64_t levels[REGUL_MEM_OTHER + 1]; /* of the reads */
    uint64_t threads[2 * MAX_THREAD_LABEL / 64];
};

/* A cache line that was written in one region. */
struct line {
    struct {
        struct structure *structure;
        struct region *region;
        uint64_t number, serial, pid;
    } key;
    int64_t offset; /* in its structure, which may begin within it */
    uint64_t writes;
    uint64_t threads[2 * MAX_THREAD_LABEL / 64];
    int16_t writers[LINE_WORDS]; /* the last of each word, plus 1 more than MAX_THREAD_LABEL; or 0 */
    bool same_word;              /* different threads wrote one word, so the sharing is true */
};

struct tally {
    struct table regions, touches, uses;
    struct line *lines;
    uint64_t faults, accesses;
};

void tally_init(struct tally *tally);
void tally_free(struct tally *tally);
void tally_add(struct tally *tally, const struct access *access);

/* Counts a set of threads, such as a use's. */
int tally_count(const uint64_t threads[static 2 * MAX_THREAD_LABEL / 64]);

#endif
