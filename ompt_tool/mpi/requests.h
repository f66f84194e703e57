/* Follows non-blocking operations from their start to the call that completes them. */
#pragma once

#include "ompt_tool/mpi/communicators.h"

struct operation {
    enum live_event_type begins; /* EVENT_ISEND, EVENT_IRECV_REQUEST or EVENT_COLLECTIVE_REQUEST */
    struct place place;
    struct live_message message;
    bool known_in_advance; /* the message says what arrives, since MPICH leaves the status of MPI_Isendrecv
                              unset */
};

/* For a request that the call has started. */
void request_start(struct mpi_call *call, const MPI_Request *request, struct operation operation);

/* For one that has no events. MPI may give it the same handle as a traced request, so it is kept to tell the
 * two apart. */
void request_start_untraced(struct mpi_call *call, const MPI_Request *request);

/* For a persistent one, which MPI_Start will start. */
void request_prepare(MPI_Request request, struct operation operation);

/* Adds a receive of that type to the trace, unless its source is MPI_PROC_NULL. */
void trace_arrival(enum live_event_type type, struct place place, const MPI_Status *status, uint64_t request);
