/* The point-to-point calls that block. A receive probes until its message is there, and a send becomes the
 * non-blocking send of the same mode. MPI matches both in the same order as the blocking calls. */
#include <stdlib.h>

#include "ompt_tool/mpi/balance.h"

#define MOST_PACKED_BYTES (1 << 30)

struct probe {
    int source, tag;
    MPI_Comm comm;
    MPI_Message *message; /* for a matching probe */
    MPI_Status *status;
    int result;
};

static bool poll_probe(void *context)
{
    struct probe *probe = context;
    int found = 0;
    probe->result =
        probe->message
            ? PMPI_Improbe(probe->source, probe->tag, probe->comm, &found, probe->message, probe->status)
            : PMPI_Iprobe(probe->source, probe->tag, probe->comm, &found, probe->status);
    return probe->result != MPI_SUCCESS || found;
}

static int await_probe(struct probe probe)
{
    balancer->wait(poll_probe, &probe);
    balancer->wake_waiters(); /* the sender of a large message has yet to send most of it */
    return probe.result;
}

static int await_message(int source, int tag, MPI_Comm comm)
{
    return await_probe((struct probe){source, tag, comm, .status = MPI_STATUS_IGNORE});
}

static int finish_send(int result, MPI_Request *request)
{
    if (result != MPI_SUCCESS)
        return result;
    balancer->wake_waiters();
    return balance_wait(request);
}

BALANCED(Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status))
{
    return balance_polls(&rate_Probe) ? await_probe((struct probe){source, tag, comm, .status = status})
                                      : PMPI_Probe(source, tag, comm, status);
}

BALANCED(Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status))
{
    return balance_polls(&rate_Mprobe) && message
               ? await_probe((struct probe){source, tag, comm, message, .status = status})
               : PMPI_Mprobe(source, tag, comm, message, status);
}

#define SEND(blocking, immediate, Count)                                                                     \
    BALANCED(blocking, (const void *out, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm))  \
    {                                                                                                        \
        MPI_Request request;                                                                                 \
        return balance_polls(&rate_##blocking)                                                               \
                   ? finish_send(PMPI_##immediate(out, count, type, peer, tag, comm, &request), &request)    \
                   : PMPI_##blocking(out, count, type, peer, tag, comm);                                     \
    }

/* A call with MPI_PROC_NULL for its peer only checks the other arguments, which must not wait for a message.
 */
#define RECEIVE(suffix, Count)                                                                               \
    BALANCED(Recv##suffix, (void *in, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,    \
                            MPI_Status *status))                                                             \
    {                                                                                                        \
        int result = MPI_SUCCESS;                                                                            \
        if (balance_polls(&rate_Recv##suffix) &&                                                             \
            (result = PMPI_Recv##suffix(in, count, type, MPI_PROC_NULL, tag, comm, status)) == MPI_SUCCESS)  \
            result = await_message(source, tag, comm);                                                       \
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
        int found, result = PMPI_Recv##suffix(in, room, in_type, MPI_PROC_NULL, in_tag, comm, status);       \
        if (result == MPI_SUCCESS)                                                                           \
            result = PMPI_Iprobe(source, in_tag, comm, &found, MPI_STATUS_IGNORE);                           \
        if (result == MPI_SUCCESS)                                                                           \
            result = PMPI_Isend##suffix(out, count, type, peer, tag, comm, &request);                        \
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

/* It sends a packed copy, as MPI itself does. MPICH's MPI_Pack rejects MPI_BOTTOM. */
BALANCED(Sendrecv_replace, (void *data, int count, MPI_Datatype type, int peer, int tag, int source,
                            int in_tag, MPI_Comm comm, MPI_Status *status))
{
    int room = 0, used = 0;
    bool packs = balance_polls(&rate_Sendrecv_replace) && data != MPI_BOTTOM && count > 0 &&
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
