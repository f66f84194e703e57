/* The data structures and regions to which samples go. One stands for its like in every process. */
#ifndef REGUL_MEMORY_STRUCTURE_H
#define REGUL_MEMORY_STRUCTURE_H

#include "memory/journal.h"
#include "memory/object.h"

#define MAX_STRUCTURES 65536

/* Threads are known by their number in a team, from 0, and others by the order of their start, from -1 down.
 */
#define MAX_THREAD_LABEL 1024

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
            struct code frames[JOURNAL_FRAMES]; /* a heap block's callers, or first a global's own address */
            char name[sizeof(struct code[JOURNAL_FRAMES])];
        };
    } key;
    uint64_t blocks, bytes; /* how many there were, and the largest */
    uint64_t touched_bytes;
    uint64_t users[2 * MAX_THREAD_LABEL / 64];
    size_t index; /* in the profile, plus 1 */
};

/* Without an object, the address is 0 outside all regions, and 1 where the region is unknown. */
struct region {
    struct code key;
    uint64_t samples, latency_cycles;
    size_t index;
};

#endif
