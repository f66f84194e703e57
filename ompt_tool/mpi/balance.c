/* The start and the end of balancing. */
#include "ompt_tool/mpi/balance.h"

#include "ompt_tool/mpi/members.h"

const struct regul_balancer *balancer;
pthread_t balance_main_thread;

/* A request that ends only with MPI. Testing it moves all messages, which a probe need not do. */
static MPI_Request endless;

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    (void)complete;
    return free_nothing(state);
}

void balance_progress(void)
{
    int ended;
    PMPI_Test(&endless, &ended, MPI_STATUS_IGNORE);
}

static void start(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int node_size = attached_balancer->start(rank);
    if (!members_prepare(node_size) ||
        PMPI_Grequest_start(query_nothing, free_nothing, cancel_nothing, NULL, &endless) != MPI_SUCCESS) {
        attached_balancer->stop_counting();
        return;
    }
    balance_main_thread = pthread_self();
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
    if (!balancer)
        return PMPI_Finalize();
    balancer = NULL;
    PMPI_Grequest_complete(endless);
    balance_progress();
    return attached_balancer->finalize(PMPI_Finalize);
}
