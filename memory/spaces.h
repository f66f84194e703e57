/* What lies where in each profiled process, and who its threads are. It is fed the kernel's records and the
 * journal's notes in the order of time, and answers for the time reached. */
#ifndef REGUL_MEMORY_SPACES_H
#define REGUL_MEMORY_SPACES_H

#include "libregul/mem/records.h"
#include "memory/structure.h"

struct thread {
    pid_t key;
    int label;
    int team;              /* its place in the journal, or one of these */
    uint64_t faulted_page; /* the last */
};

enum {
    THREAD_UNSEATED = -2,
    THREAD_TEAM_UNKNOWN = -1
};

struct process {
    pid_t key;
    struct table threads, touched;
    int started_threads;
    bool teams[JOURNAL_TEAMS];
    struct ranges names, blocks, objects, mappings; /* an address belongs to the first that holds it */
};

struct spaces {
    struct journal *journal;
    struct table processes, objects, structures;
    uint64_t serial;
    bool too_many_structures;
};

void spaces_init(struct spaces *spaces, struct journal *journal);
void spaces_free(struct spaces *spaces);

void spaces_apply_record(struct spaces *spaces, const struct regul_record *record);
void spaces_apply_note(struct spaces *spaces, const struct journal_note *note);

/* The object is NULL if the address is in none. */
struct code spaces_find_code(const struct process *process, uint64_t address);

/* The range around an address, with a structure as its value. */
struct range spaces_find_data(struct spaces *spaces, const struct process *process, uint64_t address);

/* Notes a fault on a page. Returns whether it is the first since the page was allocated. */
bool spaces_touch(struct process *process, uint64_t address);

#endif
