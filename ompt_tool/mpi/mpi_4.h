/* mpi.h, and the types of those functions of MPI 4 whose arguments the wrappers read. Open MPI 5 added them
 * without changing its ABI, so wrappers that are built with Open MPI 4 must serve them too. */
#pragma once

#include <mpi.h>

#ifndef MPI_SESSION_NULL
typedef MPI_Comm MPI_Session; /* both families give these two handles the same representation */

int PMPI_Session_finalize(MPI_Session *session);
int PMPI_Group_from_session_pset(MPI_Session session, const char *set, MPI_Group *group);
int PMPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *copy, MPI_Request *request);
int PMPI_Isendrecv(const void *buffer, int count, MPI_Datatype type, int peer, int tag, void *room, int most,
                   MPI_Datatype wanted, int source, int expected, MPI_Comm comm, MPI_Request *request);
int PMPI_Isendrecv_replace(void *buffer, int count, MPI_Datatype type, int peer, int tag, int source,
                           int expected, MPI_Comm comm, MPI_Request *request);
#endif
