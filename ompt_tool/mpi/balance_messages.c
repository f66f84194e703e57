/* The point-to-point calls that block. A receive probes until its message is there, and a send becomes the
 * non-blocking send of the same mode. MPI matches both in the same order as the blocking calls. */
#include <stdlib.h>

#include "ompt_tool/mpi/balance.h"

#define MOST_PACKED_BYTES (1 << 30)

/* The arguments of a call that is repeated until it sets its flag or fails. Each call uses some of them. */
struct poll {
    int source, tag;
    MPI_Comm comm;
    MPI_Message *message;
    int count, *completed, *indexes;
    MPI_Request *requests;
    MPI_Status *statuses;
    int result;
};

#define POLL(name, finished, ...)                                                                            \
    static bool poll_##name(void *context)                                                                   \
    {                                                                                                        \
        struct poll *poll = context;                                                                         \
        __attribute__((unused)) int flag = 0;                                                                \
        return (poll->result = PMPI_##name(__VA_ARGS__, poll->statuses)) != MPI_SUCCESS || (finished);       \
    }

POLL(Iprobe, flag, poll->source, poll->tag, poll->comm, &flag)
POLL(Improbe, flag, poll->source, poll->tag, poll->comm, &flag, poll->message)
POLL(Test, flag, poll->requests, &flag)
POLL(Testall, flag, poll->count, poll->requests, &flag)
POLL(Testany, flag, poll->count, poll->requests, poll->indexes, &flag)
POLL(Testsome, *poll->completed != 0, poll->count, poll->requests, poll->completed, poll->indexes)

static int wait_for(regul_poll *function, struct poll poll)
{
    balancer->wait(function, &poll);
    return poll.result;
}

static int await_message(int source, int tag, MPI_Comm comm)
{
    int result = wait_for(poll_Iprobe, (struct poll){source, tag, comm, .statuses = MPI_STATUS_IGNORE});
    balancer->wake_waiters(); /* the sender of a large message has yet to send most of it */
    return result;
}

static int finish_send(int result, MPI_Request *request)
{
    if (result != MPI_SUCCESS)
        return result;
    balancer->wake_waiters();
    return wait_for(poll_Test, (struct poll){.requests = request, .statuses = MPI_STATUS_IGNORE});
}

#define POLLED(name, test, parameters, arguments, ...)                                                       \
    BALANCED(name, (UNWRAPPED parameters, MPI_Status * statuses))                                            \
    {                                                                                                        \
        return balance_polls(&rate_##name)                                                                   \
                   ? wait_for(poll_##test, (struct poll){__VA_ARGS__, .statuses = statuses})                 \
                   : PMPI_##name(UNWRAPPED arguments, statuses);                                             \
    }

// clang-format off
POLLED(Probe, Iprobe, (int source, int tag, MPI_Comm comm), (source, tag, comm), source, tag, comm)
POLLED(Mprobe, Improbe, (int source, int tag, MPI_Comm comm, MPI_Message *message), (source, tag, comm, message),
       source, tag, comm, message)
POLLED(Wait, Test, (MPI_Request *request), (request), .requests = request)
POLLED(Waitall, Testall, (int count, MPI_Request *requests), (count, requests), .count = count, .requests = requests)
POLLED(Waitany, Testany, (int count, MPI_Request *requests, int *index), (count, requests, index), .count = count,
       .requests = requests, .indexes = index)
POLLED(Waitsome, Testsome, (int count, MPI_Request *requests, int *completed, int *indexes),
       (count, requests, completed, indexes), .count = count, .requests = requests, .completed = completed,
       .indexes = indexes)
// clang-format on

#define SEND(blocking, immediate, Count)                                                                     \
    BALANCED(blocking, (const void *out, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm))  \
    {                                                                                                        \
        MPI_Request request;                                                                                 \
        return balance_polls(&rate_##blocking)                                                               \
                   ? finish_send(PMPI_##immediate(out, count, type, peer, tag, comm, &request), &request)    \
                   : PMPI_##blocking(out, count, type, peer, tag, comm);                                     \
    }

#define RECEIVE(suffix, Count)                                                                               \
    BALANCED(Recv##suffix, (void *in, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,    \
                            MPI_Status *status))                                                             \
    {                                                                                                        \
        int result = balance_polls(&rate_Recv##suffix) ? await_message(source, tag, comm) : MPI_SUCCESS;     \
        return result == MPI_SUCCESS ? PMPI_Recv##suffix(in, count, type, source, tag, comm, status)         \
                                     : result;                                                               \
    }

#define EXCHANGE_PARAMETERS(Count)                                                                           \
    (const void *out, Count count, MPI_Datatype type, int peer, int tag, void *in, Count room,               \
     MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Status *status)
#define EXCHANGE_ARGUMENTS (out, count, type, peer, tag, in, room, in_type, source, in_tag, comm, status)

#define EXCHANGE(suffix, Count)                                                                              \
    static int exchange##suffix EXCHANGE_PARAMETERS(Count)                                                   \
    {                                                                                                        \
        MPI_Request request;                                                                                 \
        int result = PMPI_Isend##suffix(out, count, type, peer, tag, comm, &request);                        \
        if (result != MPI_SUCCESS)                                                                           \
            return result;                                                                                   \
        result = await_message(source, in_tag, comm);                                                        \
        if (result == MPI_SUCCESS)                                                                           \
            result = PMPI_Recv##suffix(in, room, in_type, source, in_tag, comm, status);                     \
        int sent = finish_send(MPI_SUCCESS, &request);                                                       \
        return result == MPI_SUCCESS ? sent : result;                                                        \
    }                                                                                                        \
    BALANCED(Sendrecv##suffix, EXCHANGE_PARAMETERS(Count))                                                   \
    {                                                                                                        \
        return (balance_polls(&rate_Sendrecv##suffix) ? exchange##suffix                                     \
                                                      : PMPI_Sendrecv##suffix)EXCHANGE_ARGUMENTS;            \
    }

#define MESSAGES(suffix, Count)                                                                              \
    SEND(Send##suffix, Isend##suffix, Count)                                                                 \
    SEND(Ssend##suffix, Issend##suffix, Count)                                                               \
    SEND(Rsend##suffix, Irsend##suffix, Count)                                                               \
    RECEIVE(suffix, Count)                                                                                   \
    EXCHANGE(suffix, Count)

MESSAGES(, int)
#if MPI_VERSION >= 4
MESSAGES(_c, MPI_Count)
#endif

/* It sends a packed copy, as MPI itself does. */
BALANCED(Sendrecv_replace, (void *data, int count, MPI_Datatype type, int peer, int tag, int source,
                            int in_tag, MPI_Comm comm, MPI_Status *status))
{
    int room = 0, used = 0;
    bool packs = balance_polls(&rate_Sendrecv_replace) && count > 0 &&
                 bytes_of(count, type) < MOST_PACKED_BYTES &&
                 PMPI_Pack_size(count, type, comm, &room) == MPI_SUCCESS && room > 0;
    void *packed = packs ? malloc(room) : NULL;
    if (!packed)
        return PMPI_Sendrecv_replace(data, count, type, peer, tag, source, in_tag, comm, status);
    int result = PMPI_Pack(data, count, type, packed, room, &used, comm);
    if (result == MPI_SUCCESS)
        result =
            exchange(packed, used, MPI_PACKED, peer, tag, data, count, type, source, in_tag, comm, status);
    free(packed);
    return result;
}
