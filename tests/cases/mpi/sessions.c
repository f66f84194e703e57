/* Never calls MPI_Init. The last rank is late, after the first of two sessions has ended. It needs MPI 4. */
#include <mpi.h>

#include "tests/cases/planted/pause.h"

static void reduce(MPI_Session session)
{
    MPI_Group group;
    MPI_Comm all;
    int rank, size;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    pause_ms(rank == size - 1 ? DELAY_MS : 0);
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, all);
    MPI_Group_free(&group);
    MPI_Comm_free(&all);
}

int main(void)
{
    MPI_Session first, second;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    MPI_Session_finalize(&first);
    reduce(second);
    return MPI_Session_finalize(&second);
}
