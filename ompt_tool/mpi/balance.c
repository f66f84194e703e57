/* The start and the end of balancing. */
#include "ompt_tool/mpi/balance.h"

#include "ompt_tool/mpi/members.h"

const struct regul_balancer *balancer;
_Thread_local bool balance_is_main_thread;

static MPI_Comm unused_comm; /* no message ever arrives there, so probing it always makes progress */

bool balance_progress(void *unused)
{
    (void)unused;
    int found;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, unused_comm, &found, MPI_STATUS_IGNORE);
    return false;
}

static void start(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int node_size = attached_balancer->start(rank);
    if (PMPI_Comm_dup(MPI_COMM_SELF, &unused_comm) != MPI_SUCCESS || !members_prepare(node_size)) {
        attached_balancer->stop_counting();
        return;
    }
    balance_is_main_thread = true;
    balancer = attached_balancer;
}

#define STARTER(name)                                                                                        \
    BALANCED(name, WORD_PARAMETERS)                                                                          \
    {                                                                                                        \
        static bool tried; /* a second start is an error, which MPI reports */                               \
        bool joined = !tried && attached_balancer->join();                                                   \
        tried = true;                                                                                        \
        int result = WITH_WORDS(PMPI_##name);                                                                \
        if (joined && result == MPI_SUCCESS)                                                                 \
            start();                                                                                         \
        return result;                                                                                       \
    }

STARTER(Init)
STARTER(Init_thread)

/* The callbacks that MPI runs as it ends may still communicate, and then go straight to MPI. */
BALANCED(Finalize, (void))
{
    if (balancer) {
        balancer->leave();
        balancer = NULL;
        PMPI_Comm_free(&unused_comm);
    }
    return PMPI_Finalize();
}
