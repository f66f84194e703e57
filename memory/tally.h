/* Sums samples by structure, region and thread, so that memory use does not grow with the run's length. */
#pragma once

#include "memory/structure.h"

#define LINE_BYTES 64
#define LINE_WORDS 16
#define TALLY_LINES (1 << 13)

/* A sample, with what it was attributed to. */
struct access {
    struct regul_mem_sample sample;
    struct range range; /* its value is the structure */
    struct sampled_region *region;
    pid_t pid;
    int thread;             /* its label */
    uint64_t faults;        /* that it stands for */
    uint64_t touched_bytes; /* 0 unless this is a first touch */
    bool exact;             /* the address is exact, and not just the array's base */
};

struct touch {
    struct {
        struct structure *structure;
        struct sampled_region *region;
        int32_t thread, node;
    } key;
    uint64_t bytes;
};

struct use {
    struct {
        struct structure *structure;
        struct sampled_region *region;
    } key;
    uint64_t reads, writes, latency_cycles, local, remote;
    uint64_t levels[REGUL_MEM_OTHER + 1]; /* of the reads */
    uint64_t threads[THREAD_SET_WORDS];
};

/* A cache line that was written in one region. */
struct line {
    struct {
        struct structure *structure;
        struct sampled_region *region;
        uint64_t number, serial, pid;
    } key;
    int64_t offset; /* from the structure's start; negative if that is inside the line */
    uint64_t writes;
    uint64_t threads[THREAD_SET_WORDS];
    int16_t writers[LINE_WORDS]; /* each word's last writer, as label + MAX_THREAD_LABEL + 1, or 0 */
    bool same_word;              /* different threads wrote the same word: true sharing, not false */
};

struct tally {
    struct table regions, touches, uses;
    struct line *lines;
    uint64_t faults, accesses;
};

void tally_init(struct tally *tally);
void tally_free(struct tally *tally);
void tally_add(struct tally *tally, const struct access *access);

/* Returns the number of threads in a set. */
int tally_thread_count(const uint64_t threads[static THREAD_SET_WORDS]);
