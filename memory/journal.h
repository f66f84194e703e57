/* The shared memory through which profiled processes tell 'regul mem' what the kernel cannot: their heap
 * blocks, stacks, named ranges and regions. It holds one ring of events with many writers and one reader, and
 * a ring of region changes for each team. Writers never wait, and the reader validates what it reads. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "libregul/mem/names.h"

#define JOURNAL_VARIABLE "REGUL_MEM_JOURNAL"
#define JOURNAL_MAGIC UINT64_C(0x316d656d6c756772) /* change it whenever the layout changes */
#define JOURNAL_ENTRIES (1 << 15)
#define JOURNAL_FRAMES 12
#define JOURNAL_TEAMS 128
#define JOURNAL_CHANGES (1 << 17)

enum journal_kind {
    JOURNAL_BLOCK,
    JOURNAL_FREE,
    JOURNAL_STACK,
    JOURNAL_NAME,
    JOURNAL_TEAM_MEMBER,
    JOURNAL_RESIZING,      /* realloc is about to free the block */
    JOURNAL_RESIZE_FAILED, /* it has not freed it after all */
};

struct journal_event {
    enum journal_kind kind;
    int32_t pid;
    uint64_t time_ns, start, length;
    union {
        uint64_t frames[JOURNAL_FRAMES]; /* return addresses, innermost first; unused ones are 0 */
        char name[REGUL_MAX_RANGE_NAME];
        struct {
            int32_t thread, team, number; /* team is an index into teams, or -1 if none was free */
        } member;
    };
};

struct journal_entry {
    _Atomic uint64_t sequence; /* the entry's position plus 1, once the event is written */
    struct journal_event event;
};

/* From this time on, the team runs the region at this code address, or no region if that is 0. */
struct journal_region_change {
    _Atomic uint64_t time_ns, code;
};

/* Region calls can be a thousand times as frequent as samples, so the master thread overwrites its oldest
 * changes, and the reader looks up only those that it needs. */
struct journal_team {
    _Alignas(64) _Atomic uint64_t count;
    struct journal_region_change changes[JOURNAL_CHANGES];
};

struct journal {
    uint64_t magic;
    _Atomic uint64_t processes, lost, sites_over_quota;
    _Atomic int32_t owners[JOURNAL_TEAMS]; /* the pid that claimed each slot; the reader frees them */
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    struct journal_entry entries[JOURNAL_ENTRIES];
    struct journal_team teams[JOURNAL_TEAMS];
};
