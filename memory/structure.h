/* The data structures and regions to which samples are attributed. All processes share these records. */
#pragma once

#include "memory/journal.h"
#include "memory/object.h"

#define MAX_STRUCTURES 65536

/* A thread's label is its OpenMP thread number. Threads outside teams get -1, -2 and so on as they start. */
#define MAX_THREAD_LABEL 1024
#define THREAD_SET_WORDS (2 * MAX_THREAD_LABEL / 64)

enum structure_kind {
    STRUCTURE_HEAP,
    STRUCTURE_GLOBAL,
    STRUCTURE_NAMED,
    STRUCTURE_STACK,
    STRUCTURE_FILE,
    STRUCTURE_OTHER,
};

struct code {
    struct object *object;
    uint64_t address;
};

struct structure {
    struct structure_key {
        uint64_t kind;
        union {
            struct code frames[JOURNAL_FRAMES]; /* a heap block's callers, or a global's address in [0] */
            char name[sizeof(struct code[JOURNAL_FRAMES])];
        };
    } key;
    uint64_t blocks, bytes; /* the number of blocks, and the size of the largest */
    uint64_t touched_bytes;
    uint64_t users[THREAD_SET_WORDS];
    size_t index; /* its index in the profile plus 1, or 0 if it is not listed */
};

/* Without an object, the address is 0 outside all regions, and 1 where the region is unknown. */
struct sampled_region {
    struct code key;
    uint64_t samples, latency_cycles;
    size_t index;
};
