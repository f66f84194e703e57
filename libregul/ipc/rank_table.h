/* The memory that the MPI ranks of one launch share on a node. Only ranks of the same build meet.
 *
 * It is a file that only its owner can open, and that has a name only while the ranks start. Each rank holds
 * a lock on one byte of it, by which the others notice its end. There is no other lock, so a rank may die at
 * any point. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#include "libregul/base/descriptor.h"
#include "libregul/sys/launcher.h"

#define REGUL_MAX_NODE_RANKS 1024
#define REGUL_COLLECTIVE_KINDS 512

enum regul_rank_state {
    REGUL_RANK_EXPECTED,
    REGUL_RANK_ABSENT, /* it had not joined when MPI had started, so it runs without regul */
    REGUL_RANK_BUSY,
    REGUL_RANK_LENDS,
    REGUL_RANK_ENDED,
};

/* An event count. Threads of several processes sleep on it, and a signal costs a system call only if one
 * does. */
struct regul_eventcount {
    atomic_uint signals;
    atomic_bool has_sleepers;
};

/* One rank. Only that rank writes it, apart from the states "absent" and "ended" and its event count. */
struct regul_rank {
    /* Whoever changes the first three raises the table's epoch afterwards. */
    _Alignas(64) _Atomic enum regul_rank_state state;
    atomic_int team;           /* as in struct regul_rank_demand */
    _Atomic uint64_t cpus_key; /* the same for ranks that may use the same CPUs */
    int world_rank;
    atomic_int elastic_calls; /* that its monitor must pin anew when the epoch rises */
    atomic_uint monitor_word; /* on which that monitor sleeps */

    _Alignas(64) atomic_int long_waits; /* its threads that have been waiting in MPI for long */
    struct regul_eventcount arrival;    /* signalled when it comes to a collective call */

    /* How many collective calls of each kind it has come to, as a hash table. */
    _Alignas(64) struct regul_collective_count {
        _Atomic uint64_t kind, calls;
    } collectives[REGUL_COLLECTIVE_KINDS];
};

struct regul_rank_memory {
    _Alignas(64) atomic_uint epoch;
    /* Signalled when a message may have been sent or asked for. */
    _Alignas(64) struct regul_eventcount messages;
    _Atomic int64_t messages_signalled_ns;
    _Alignas(64) atomic_int long_waits; /* of all ranks */
    /* The last two times at which a rank may have needed a waiting rank to act. */
    _Atomic int64_t needed_ns, needed_before_ns;
    _Alignas(64) atomic_bool counts_differ; /* the ranks do not count the same collective calls */
    char summary_folder[PATH_MAX];          /* rank 0's folder of statistics, if it is on this node */
    struct regul_rank ranks[];
};

struct regul_rank_table {
    struct regul_rank_memory *memory;
    struct regul_rank *own;
    int count;
    struct regul_descriptor file;
    char path[PATH_MAX];
};

/* Joins as a busy rank. Call it before MPI starts. Returns 0 or -errno. */
int regul_rank_table_join(struct regul_rank_table *table, const struct regul_launcher *launch,
                          uint64_t cpus_key);

/* Call it once MPI has started. From then on, all members agree on who is a member. */
void regul_rank_table_close(struct regul_rank_table *table);

/* Call it after changing what the cores' division depends on. */
void regul_rank_table_announce(const struct regul_rank_table *table);

/* Marks the ranks that have died as ended. */
void regul_rank_table_check(const struct regul_rank_table *table);

/* Sleeping takes two steps, with a last look at the awaited condition between them. The second returns
 * whether there has been a signal since the first. */
unsigned regul_eventcount_prepare(struct regul_eventcount *event);
bool regul_eventcount_wait(struct regul_eventcount *event, unsigned signals, int64_t timeout_ns);

void regul_eventcount_signal(struct regul_eventcount *event);
