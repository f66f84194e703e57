/* What libregul.so offers a library of MPI wrappers for balancing ranks. Both must come from the same build.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Calls MPI once without blocking. Returns whether the wait is over. */
typedef bool regul_poll(void *context);

/* A blocking collective call that the rank is about to make. */
struct regul_collective {
    /* Calls of one kind have the same members on this node, and all of those make them in the same order. */
    uint64_t kind;
    bool synchronizes; /* no member that waits for this rank can end the call without all that it awaits */
    int awaited_count;
    const short *awaited; /* the ranks on this node that must come to the call before this rank can end it */
    void (*progress)(void); /* lets MPI move messages */
};

struct regul_balancer {
    /* These go around the start of MPI. If the first returns false, no other may be called. The second
     * returns the number of ranks on the node. */
    bool (*join)(void);
    int (*start)(int world_rank);

    /* Calls MPI_Finalize, in which the rank waits for all others, and lends its cores meanwhile. */
    int (*finalize)(int (*function)(void));

    /* The rank in MPI_COMM_WORLD of a rank on this node, or -1 if that runs without regul. */
    int (*world_rank)(int node_rank);

    /* Polls until the wait is over. In a long wait it sleeps between the polls, and lends the rank's cores.
     */
    void (*wait)(regul_poll *poll, void *context);

    /* Wakes the ranks that sleep in such a wait, since this one has sent a message or needs one. They stay
     * awake for as long as it keeps calling this. */
    void (*wake_waiters)(void);

    /* The first counts the call, and returns its number. The second waits likewise until the awaited ranks
     * have come to it. If it gives up, it returns false, and the third must then follow the call. */
    uint64_t (*arrive)(uint64_t kind);
    bool (*await_arrivals)(const struct regul_collective *call, uint64_t number);
    void (*check_arrivals)(const struct regul_collective *call, uint64_t number);

    /* Says that the ranks' collective calls cannot be matched by counting them. */
    void (*stop_counting)(void);
};
