/* Gives each communicator an identity that all its ranks compute without a message: its members, and how
 * many communicators with those members were made before it. So a rank that is not recorded blocks nobody. */
#pragma once

#include "ompt_tool/mpi/wrap.h"

/* The trace knows an intercommunicator as one list of both groups. */
struct place {
    live_ref communicator; /* 0 if there is no trace, or a member lies outside MPI_COMM_WORLD */
    int own, first_peer;   /* in that list */
};

struct place communicator_place(MPI_Comm comm);

/* Counts a copy that must not be queried yet, since its request is not complete. */
void communicator_copied(MPI_Comm copy, MPI_Comm original);

/* Returns how many windows were made on the communicator before this one. Call communicator_place first. */
uint32_t communicator_count_window(MPI_Comm comm);

/* The record of a group, or 0 if there is no room or a member lies outside MPI_COMM_WORLD. */
live_ref communicator_group(MPI_Group group);
