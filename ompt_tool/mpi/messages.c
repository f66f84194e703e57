/* The point-to-point calls. */
#include "ompt_tool/mpi/requests.h"

static struct operation operation_of(enum live_event_type begins, int64_t bytes, int peer, int tag,
                                     MPI_Comm comm)
{
    if (peer == MPI_PROC_NULL)
        return (struct operation){0};
    struct place place = communicator_place(comm);
    bool sends = begins != EVENT_IRECV_REQUEST;
    return (struct operation){
        begins, place, {place.first_peer + peer, tag, sends ? bytes : 0, sends ? 0 : bytes, 0}, false};
}

static void sent(struct mpi_call *call, int64_t bytes, int peer, int tag, MPI_Comm comm)
{
    struct operation send = operation_of(EVENT_SEND, bytes, peer, tag, comm);
    call->sent_bytes = send.message.sent_bytes;
    if (send.place.communicator)
        recorder->event(EVENT_SEND, send.place.communicator, &send.message, true);
}

static void received(struct mpi_call *call, MPI_Comm comm, const MPI_Status *status)
{
    call->received_bytes = bytes_received(status);
    trace_arrival(EVENT_RECV, communicator_place(comm), status, 0);
}

#define ENVELOPE(Count) Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define ADDRESSED buffer, count, type, peer, tag, comm
#define DESCRIBED bytes_of(count, type), peer, tag, comm

#define WITH_STATUS(name, parameters, arguments, after)                                                      \
    WRAP_WITH(name, ROLE_POINT_TO_POINT, (UNWRAPPED parameters, MPI_Status * status), MPI_Status own;        \
              status = status == MPI_STATUS_IGNORE ? &own : status, (UNWRAPPED arguments, status), after)

#define WITH_REQUEST(immediate, persistent, Buffer, Count, begins)                                           \
    WRAP(immediate, ROLE_POINT_TO_POINT, (Buffer buffer, ENVELOPE(Count), MPI_Request * request),            \
         (ADDRESSED, request), request_start(&call, request, operation_of(begins, DESCRIBED)))               \
    WRAP(persistent, ROLE_POINT_TO_POINT, (Buffer buffer, ENVELOPE(Count), MPI_Request * request),           \
         (ADDRESSED, request), request_prepare(*request, operation_of(begins, DESCRIBED)))

#define SENDS(blocking, immediate, suffix, Count)                                                            \
    WRAP(blocking##suffix, ROLE_POINT_TO_POINT, (const void *buffer, ENVELOPE(Count)), (ADDRESSED),          \
         sent(&call, DESCRIBED))                                                                             \
    WITH_REQUEST(immediate##suffix, blocking##_init##suffix, const void *, Count, EVENT_ISEND)

// clang-format off
#define MESSAGES(suffix, Count) \
    SENDS(Send, Isend, suffix, Count) \
    SENDS(Bsend, Ibsend, suffix, Count) \
    SENDS(Ssend, Issend, suffix, Count) \
    SENDS(Rsend, Irsend, suffix, Count) \
    WITH_STATUS(Recv##suffix, (void *buffer, ENVELOPE(Count)), (ADDRESSED), received(&call, comm, status)) \
    WITH_REQUEST(Irecv##suffix, Recv_init##suffix, void *, Count, EVENT_IRECV_REQUEST) \
    WITH_STATUS(Sendrecv##suffix, \
                (const void *buffer, Count count, MPI_Datatype type, int peer, int tag, void *room, Count most, \
                 MPI_Datatype wanted, int source, int expected, MPI_Comm comm), \
                (buffer, count, type, peer, tag, room, most, wanted, source, expected, comm), \
                (sent(&call, DESCRIBED), received(&call, comm, status))) \
    WITH_STATUS(Sendrecv_replace##suffix, \
                (void *buffer, Count count, MPI_Datatype type, int peer, int tag, int source, int expected, \
                 MPI_Comm comm), \
                (buffer, count, type, peer, tag, source, expected, comm), \
                (sent(&call, DESCRIBED), received(&call, comm, status)))

#define EXCHANGED(bytes) \
    (sent(&call, DESCRIBED), request_start(&call, request, exchange_of(bytes, source, expected, comm)))
#define EXCHANGES(suffix, Count) \
    WRAP(Isendrecv##suffix, ROLE_POINT_TO_POINT, \
         (const void *buffer, Count count, MPI_Datatype type, int peer, int tag, void *room, Count most, \
          MPI_Datatype wanted, int source, int expected, MPI_Comm comm, MPI_Request *request), \
         (buffer, count, type, peer, tag, room, most, wanted, source, expected, comm, request), \
         EXCHANGED(bytes_of(most, wanted))) \
    WRAP(Isendrecv_replace##suffix, ROLE_POINT_TO_POINT, \
         (void *buffer, Count count, MPI_Datatype type, int peer, int tag, int source, int expected, \
          MPI_Comm comm, MPI_Request *request), \
         (buffer, count, type, peer, tag, source, expected, comm, request), EXCHANGED(bytes_of(count, type)))

static struct operation exchange_of(int64_t bytes, int source, int tag, MPI_Comm comm)
{
    struct operation receive = operation_of(EVENT_IRECV_REQUEST, bytes, source, tag, comm);
    receive.known_in_advance = source != MPI_ANY_SOURCE && tag != MPI_ANY_TAG;
    return receive;
}

MESSAGES(, int)
EXCHANGES(, int)
#if MPI_VERSION >= 4
MESSAGES(_c, MPI_Count)
EXCHANGES(_c, MPI_Count)
#endif

/* A matching probe is where the program waits for the message, so it counts as the receive. */
WITH_STATUS(Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message), (source, tag, comm, message),
            received(&call, comm, status))
WITH_STATUS(Improbe, (int source, int tag, MPI_Comm comm, int *found, MPI_Message *message),
            (source, tag, comm, found, message), *found ? received(&call, comm, status) : (void)0)
// clang-format on
