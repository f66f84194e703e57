/* The calls that wait for requests, and those that test them. */
#include "ompt_tool/mpi/balance.h"

/* The arguments of a wait. Each call uses some of them. */
struct wait {
    int count;
    MPI_Request *requests;
    int *completed, *indexes;
    MPI_Status *statuses;
    int result, polls;
    int first, other; /* the first request that is not known to be complete, and the next other to look at */
};

#ifdef OPEN_MPI
#define MOST_OTHERS_PER_POLL 64

/* Open MPI's tests hide the error of a persistent request, and MPI_Testall waits on after an error. So a poll
 * only looks at the requests, and a wait follows. A request that is not active counts as complete. */
static bool is_complete(MPI_Request request)
{
    int complete = 0;
    return PMPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS || complete;
}

static bool any_is_complete(void *context)
{
    const struct wait *wait = context;
    bool pending = false;
    for (int i = 0; i < wait->count; i++) {
        if (wait->requests[i] != MPI_REQUEST_NULL && is_complete(wait->requests[i]))
            return true;
        pending |= wait->requests[i] != MPI_REQUEST_NULL;
    }
    return !pending;
}

/* Returns whether the request has been waited for, now or earlier. */
static bool finish_if_complete(struct wait *wait, int index)
{
    MPI_Status *status = wait->statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &wait->statuses[index];
    if (status != MPI_STATUS_IGNORE && status->MPI_ERROR != MPI_ERR_PENDING)
        return true;
    if (!is_complete(wait->requests[index]))
        return false;
    int result = PMPI_Wait(&wait->requests[index], status);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = result;
    if (result != MPI_SUCCESS)
        wait->result = MPI_ERR_IN_STATUS;
    return true;
}

static bool all_are_finished(void *context)
{
    struct wait *wait = context;
    while (!wait->result && wait->first < wait->count && finish_if_complete(wait, wait->first))
        wait->first++;
    /* A later request may have failed. Looking at all of them in each poll would delay a short wait. */
    wait->polls = MIN(wait->polls + 1, MOST_OTHERS_PER_POLL);
    int others = MIN(wait->count - wait->first - 1, wait->polls);
    for (; !wait->result && others > 0; others--)
        finish_if_complete(wait, wait->other = (wait->other + 1) % wait->count);
    return wait->result || wait->first == wait->count;
}

static int wait_all(struct wait *wait)
{
    for (int i = 0; wait->statuses != MPI_STATUSES_IGNORE && i < wait->count; i++)
        wait->statuses[i].MPI_ERROR = MPI_ERR_PENDING;
    balancer->wait(all_are_finished, wait);
    for (int i = wait->first; i < wait->count; i++) /* after an error */
        finish_if_complete(wait, i);
    return wait->result;
}

#define WAIT_FUNCTION(name, call)                                                                            \
    static int wait_##name(struct wait *wait)                                                                \
    {                                                                                                        \
        balancer->wait(any_is_complete, wait);                                                               \
        return call;                                                                                         \
    }

WAIT_FUNCTION(one, PMPI_Wait(wait->requests, wait->statuses))
WAIT_FUNCTION(any, PMPI_Waitany(wait->count, wait->requests, wait->indexes, wait->statuses))
WAIT_FUNCTION(some,
              PMPI_Waitsome(wait->count, wait->requests, wait->completed, wait->indexes, wait->statuses))
#else
/* MPICH's MPI_Request_get_status gives a request's error to the wrong handler, so a poll is the matching
 * test. */
#define WAIT_FUNCTION(name, test)                                                                            \
    static bool poll_##name(void *context)                                                                   \
    {                                                                                                        \
        struct wait *wait = context;                                                                         \
        int own_flag = 0, *flag = wait->completed ? wait->completed : &own_flag;                             \
        return (wait->result = (test)) != MPI_SUCCESS || *flag;                                              \
    }                                                                                                        \
    static int wait_##name(struct wait *wait)                                                                \
    {                                                                                                        \
        balancer->wait(poll_##name, wait);                                                                   \
        return wait->result;                                                                                 \
    }

WAIT_FUNCTION(one, PMPI_Test(wait->requests, flag, wait->statuses))
WAIT_FUNCTION(each, PMPI_Testall(wait->count, wait->requests, flag, wait->statuses))
WAIT_FUNCTION(any, PMPI_Testany(wait->count, wait->requests, wait->indexes, flag, wait->statuses))
WAIT_FUNCTION(some, PMPI_Testsome(wait->count, wait->requests, flag, wait->indexes, wait->statuses))

/* MPICH's MPI_Waitall sets these even if it succeeds, and programs read them. */
static int wait_all(struct wait *wait)
{
    int result = wait_each(wait);
    for (int i = 0; result == MPI_SUCCESS && wait->statuses != MPI_STATUSES_IGNORE && i < wait->count; i++)
        wait->statuses[i].MPI_ERROR = MPI_SUCCESS;
    return result;
}
#endif

int balance_wait(MPI_Request *request)
{
    return wait_one(&(struct wait){1, request, .statuses = MPI_STATUS_IGNORE});
}

/* "valid" keeps from the polls what MPI is to reject. The last arguments begin a struct wait. */
#define WAIT(name, function, parameters, arguments, valid, ...)                                              \
    BALANCED(name, (UNWRAPPED parameters, MPI_Status * statuses))                                            \
    {                                                                                                        \
        return balance_polls(&rate_##name) && requests && (valid)                                            \
                   ? function(&(struct wait){__VA_ARGS__, .statuses = statuses})                             \
                   : PMPI_##name(UNWRAPPED arguments, statuses);                                             \
    }

/* A program that tests in a loop may be waiting for a rank that sleeps. */
#define TEST(name)                                                                                           \
    BALANCED(name, WORD_PARAMETERS)                                                                          \
    {                                                                                                        \
        if (balancer)                                                                                        \
            balancer->wake_waiters();                                                                        \
        return WITH_WORDS(PMPI_##name);                                                                      \
    }

// clang-format off
WAIT(Wait, wait_one, (MPI_Request *requests), (requests), true, 1, requests)
WAIT(Waitall, wait_all, (int count, MPI_Request *requests), (count, requests), count > 0, count, requests)
WAIT(Waitany, wait_any, (int count, MPI_Request *requests, int *index), (count, requests, index), count > 0 && index,
     count, requests, NULL, index)
WAIT(Waitsome, wait_some, (int count, MPI_Request *requests, int *completed, int *indexes),
     (count, requests, completed, indexes), count > 0 && completed && indexes, count, requests, completed, indexes)

TEST(Test)
TEST(Testall)
TEST(Testany)
TEST(Testsome)
// clang-format on
