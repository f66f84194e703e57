/* Tracks the address space and the threads of each profiled process. Feed it the kernel's records and the
 * journal's events in time order. Lookups then answer for the time of the last one. Not thread-safe. */
#pragma once

#include "libregul/mem/records.h"
#include "memory/structure.h"

#define THREAD_NO_TEAM (-2)
#define THREAD_TEAM_UNKNOWN (-1) /* it is in a team, but the journal had no slot left for that team */

struct sampled_thread {
    pid_t key;
    int label;
    int team;              /* the team's index in the journal, or one of the two values above */
    uint64_t faulted_page; /* the page of its last fault */
};

struct sampled_process {
    pid_t key;
    struct table threads, touched;
    int started_threads;
    bool teams[JOURNAL_TEAMS];
    struct ranges names, blocks, objects, mappings; /* an address is looked up in this order */
    struct ranges resized; /* the blocks that were given to realloc, in case it fails */
};

struct spaces {
    struct journal *journal;
    struct table processes, objects, structures;
    uint64_t serial;
    bool too_many_structures;
};

void spaces_init(struct spaces *spaces, struct journal *journal);
void spaces_free(struct spaces *spaces);

void spaces_apply_record(struct spaces *spaces, const struct regul_perf_record *record);
void spaces_apply_event(struct spaces *spaces, const struct journal_event *event);

/* The object is NULL if the address is in none. */
struct code spaces_find_code(const struct sampled_process *process, uint64_t address);

/* Returns the range that contains an address. Its value is a struct structure. */
struct range spaces_find_data(struct spaces *spaces, const struct sampled_process *process, uint64_t address);

/* Records a fault on a page. Returns whether it is the first since the page was allocated. */
bool spaces_touch(struct sampled_process *process, uint64_t address);
