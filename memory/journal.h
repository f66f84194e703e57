/* The memory that the profiled processes share with 'regul mem'. In it they tell what the kernel cannot:
 * their heap blocks, stacks, names and regions. A writer never waits, and the reader trusts nothing that it
 * finds. */
#ifndef REGUL_MEMORY_JOURNAL_H
#define REGUL_MEMORY_JOURNAL_H

#include <stdatomic.h>
#include <stdint.h>

#include "libregul/mem/names.h"

#define JOURNAL_VARIABLE "REGUL_MEM_JOURNAL"
#define JOURNAL_MAGIC UINT64_C(0x316d656d6c756772) /* it changes with the layout */
#define JOURNAL_ENTRIES (1 << 15)
#define JOURNAL_FRAMES 12
#define JOURNAL_TEAMS 128
#define JOURNAL_STEPS (1 << 17)

enum journal_kind {
    JOURNAL_BLOCK,
    JOURNAL_FREE,
    JOURNAL_STACK,
    JOURNAL_NAME,
    JOURNAL_TEAM_MEMBER,
};

struct journal_note {
    enum journal_kind kind;
    int32_t pid;
    uint64_t time_ns, start, length;
    union {
        uint64_t frames[JOURNAL_FRAMES]; /* return addresses, the innermost first, and then 0 */
        char name[REGUL_MAX_RANGE_NAME];
        struct {
            int32_t thread, team, number; /* the team is -1 if none was free */
        } seat;
    };
};

struct journal_entry {
    _Atomic uint64_t sequence; /* its place in the journal plus 1, once it is written */
    struct journal_note note;
};

/* From this time on the team runs the region with this code, or none. */
struct journal_step {
    _Atomic uint64_t time_ns, code;
};

/* Calls can be a thousand times as frequent as samples, so the master overwrites its oldest steps, and the
 * reader looks up only those that it needs. */
struct journal_team {
    _Alignas(64) _Atomic uint64_t count;
    struct journal_step steps[JOURNAL_STEPS];
};

struct journal {
    uint64_t magic;
    _Atomic uint64_t processes, lost, muted_sites;
    _Atomic int32_t owners[JOURNAL_TEAMS]; /* a process takes a team, and the reader gives it back */
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    struct journal_entry entries[JOURNAL_ENTRIES];
    struct journal_team teams[JOURNAL_TEAMS];
};

#endif
