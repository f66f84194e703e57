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
