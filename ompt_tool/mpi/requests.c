#include "ompt_tool/mpi/requests.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ompt_tool/mpi/handles.h"

#define INLINE_REQUESTS 32 /* requests that need no malloc */

struct request {
    struct handle handle;
    struct operation operation;
};

static struct handles started = NO_HANDLES, prepared = NO_HANDLES;

static bool keep(struct handles *handles, MPI_Request request, const struct operation *operation)
{
    struct request *kept = malloc(sizeof *kept);
    if (kept)
        kept->operation = *operation;
    return kept && handles_add(handles, (uintptr_t)request, kept);
}

void request_start(struct mpi_call *call, MPI_Request request, struct operation operation)
{
    static _Atomic uint64_t count;
    call->sent_bytes += operation.message.sent_bytes;
    call->received_bytes += operation.message.received_bytes;
    if (!operation.place.communicator)
        return;
    operation.message.request = ++count;
    if (keep(&started, request, &operation))
        recorder->event(operation.begins, operation.place.communicator, &operation.message, true);
}

void request_prepare(MPI_Request request, struct operation operation)
{
    keep(&prepared, request, &operation);
}

static void start_all(struct mpi_call *call, int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        const struct request *known = handles_find(&prepared, (uintptr_t)requests[i]);
        if (known)
            request_start(call, requests[i], known->operation);
    }
}

static void forget(const MPI_Request *request)
{
    if (request) {
        free(handles_take(&prepared, (uintptr_t)*request));
        free(handles_take(&started, (uintptr_t)*request));
    }
}

WRAP(Start, ROLE_POINT_TO_POINT, (MPI_Request * request), (request), start_all(&call, 1, request))
WRAP(Startall, ROLE_POINT_TO_POINT, (int count, MPI_Request *requests), (count, requests),
     start_all(&call, count, requests))
WRAP_WITH(Request_free, ROLE_POINT_TO_POINT, (MPI_Request * request), forget(request), (request), (void)0)

void trace_arrival(enum live_event_type type, struct place place, const MPI_Status *status, uint64_t request)
{
    if (place.communicator && status->MPI_SOURCE >= 0)
        recorder->event(type, place.communicator,
                        &(struct live_message){place.first_peer + status->MPI_SOURCE, status->MPI_TAG, 0,
                                               bytes_received(status), request},
                        false);
}

static void complete(MPI_Request request, const MPI_Status *status)
{
    struct request *known = handles_take(&started, (uintptr_t)request);
    if (!known)
        return;
    const struct operation *operation = &known->operation;
    int cancelled = 0;
    if (operation->begins != EVENT_COLLECTIVE_REQUEST && !operation->known_in_advance)
        PMPI_Test_cancelled(status, &cancelled);
    if (operation->known_in_advance)
        recorder->event(EVENT_IRECV, operation->place.communicator, &operation->message, false);
    else if (operation->begins == EVENT_IRECV_REQUEST && !cancelled)
        trace_arrival(EVENT_IRECV, operation->place, status, operation->message.request);
    else
        recorder->event(cancelled                          ? EVENT_CANCELLED
                        : operation->begins == EVENT_ISEND ? EVENT_ISEND_COMPLETE
                                                           : EVENT_COLLECTIVE_COMPLETE,
                        operation->place.communicator, &operation->message, false);
    free(known);
}

/* A wait erases the requests that it completes, and the program may not want their statuses. */
struct waiting {
    MPI_Request *requests; /* NULL if the wait is not followed */
    MPI_Status *statuses;
    void *allocated;
    MPI_Request inline_requests[INLINE_REQUESTS];
    MPI_Status inline_statuses[INLINE_REQUESTS];
};

static void end_waiting(struct waiting *waiting)
{
    free(waiting->allocated);
}

/* Returns the statuses to pass on. */
static MPI_Status *begin_waiting(struct waiting *waiting, const struct mpi_call *call, int count,
                                 const MPI_Request *requests, MPI_Status *statuses)
{
    waiting->requests = waiting->allocated = NULL;
    if (!call->entered || !recorder->traced || count < 1 || !requests)
        return statuses;
    MPI_Status *own = waiting->inline_statuses;
    if (count > INLINE_REQUESTS &&
        !(own = waiting->allocated = malloc(count * (sizeof *own + sizeof(MPI_Request)))))
        return statuses;
    waiting->requests = count > INLINE_REQUESTS ? (MPI_Request *)(own + count) : waiting->inline_requests;
    memcpy(waiting->requests, requests, count * sizeof(MPI_Request));
    _Static_assert(sizeof(MPI_Request) <= sizeof(int) || _Alignof(MPI_Status) >= _Alignof(MPI_Request),
                   "the requests follow the statuses");
    return waiting->statuses = statuses == MPI_STATUSES_IGNORE ? own : statuses;
}

/* Without indexes, the first count requests are complete. MPI_UNDEFINED is negative. */
static void complete_some(const struct waiting *waiting, int count, const int *indexes)
{
    for (int i = 0; waiting->requests && i < count; i++)
        if (!indexes || indexes[i] >= 0)
            complete(waiting->requests[indexes ? indexes[i] : i], &waiting->statuses[i]);
}

/* In both MPIs, MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE are the same pointer. */
#define WAIT(name, parameters, arguments, count, completed, indexes)                                         \
    WRAP_WITH(name, ROLE_POINT_TO_POINT, (UNWRAPPED parameters, MPI_Status * statuses),                      \
              __attribute__((cleanup(end_waiting))) struct waiting waiting;                                  \
              statuses = begin_waiting(&waiting, &call, count, requests, statuses),                          \
              (UNWRAPPED arguments, statuses), complete_some(&waiting, completed, indexes))

// clang-format off
WAIT(Wait, (MPI_Request *requests), (requests), 1, 1, NULL)
WAIT(Waitall, (int n, MPI_Request *requests), (n, requests), n, n, NULL)
WAIT(Waitany, (int n, MPI_Request *requests, int *which), (n, requests, which), n, 1, which)
WAIT(Waitsome, (int n, MPI_Request *requests, int *done, int *which), (n, requests, done, which), n, *done, which)
WAIT(Test, (MPI_Request *requests, int *done), (requests, done), 1, *done != 0, NULL)
WAIT(Testall, (int n, MPI_Request *requests, int *done), (n, requests, done), n, *done ? n : 0, NULL)
WAIT(Testany, (int n, MPI_Request *requests, int *which, int *done), (n, requests, which, done), n, *done != 0,
     which)
WAIT(Testsome, (int n, MPI_Request *requests, int *done, int *which), (n, requests, done, which), n, *done, which)
// clang-format on
