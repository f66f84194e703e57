#include "ompt_tool/mpi/requests.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ompt_tool/mpi/handles.h"

#define INLINE_REQUESTS 32 /* requests that need no malloc */
#define MOST_COMPARED 256  /* keeps a wait for many copied handles from taking the square of their number */
#define MOST_SEARCHED 4096 /* the same, until one is found that the calling thread started */

struct request {
    struct handle handle;
    struct operation operation;
    const MPI_Request *variable; /* to which MPI wrote the handle. It is only compared */
    pthread_t thread;            /* that started it */
};

static struct handles started = NO_HANDLES, prepared = NO_HANDLES;

static bool keep(struct handles *handles, const MPI_Request *request, const struct operation *operation)
{
    struct request *kept = malloc(sizeof *kept);
    if (kept)
        *kept = (struct request){.operation = *operation, request, pthread_self()};
    return kept && handles_add(handles, (uintptr_t)*request, kept);
}

/* Of the requests with one handle, the program means the one in the variable that it passes. If it has copied
 * the handle, the best guess is the oldest that the calling thread started. */
static const struct handle *choose_request(const struct handle *oldest, const void *variable)
{
    const struct handle *own = NULL;
    int compared = 0;
    for (const struct handle *at = oldest; at && compared++ < (own ? MOST_COMPARED : MOST_SEARCHED);
         at = at->next) {
        const struct request *request = (const struct request *)at;
        if (request->variable == variable)
            return at;
        if (!own && pthread_equal(request->thread, pthread_self()))
            own = at;
    }
    return own ? own : oldest;
}

static struct request *take_started(MPI_Request handle, const MPI_Request *variable)
{
    return handles_take_chosen(&started, (uintptr_t)handle, choose_request, variable);
}

void request_start(struct mpi_call *call, const MPI_Request *request, struct operation operation)
{
    static _Atomic uint64_t count;
    call->sent_bytes += operation.message.sent_bytes;
    call->received_bytes += operation.message.received_bytes;
    if (!recorder->traced)
        return;
    operation.message.request = ++count;
    if (keep(&started, request, &operation) && operation.place.communicator)
        recorder->event(operation.begins, operation.place.communicator, &operation.message, true);
}

void request_start_untraced(struct mpi_call *call, const MPI_Request *request)
{
    if (call->entered)
        request_start(call, request, (struct operation){0});
}

void request_prepare(MPI_Request request, struct operation operation)
{
    keep(&prepared, &request, &operation);
}

/* Open MPI may replace a persistent request's handle as it starts it. So the requests leave the table for
 * that time. This returns them as a list, in their order. */
static struct request *take_prepared(const struct mpi_call *call, int count, const MPI_Request *requests)
{
    struct request *first = NULL;
    for (int i = call->entered && requests ? count : 0; i-- > 0;) {
        struct request *known = handles_take(&prepared, (uintptr_t)requests[i]);
        if (known) {
            known->variable = &requests[i];
            known->handle.next = (struct handle *)first;
            first = known;
        }
    }
    return first;
}

static void return_prepared(struct request **list)
{
    for (struct request *known; (known = *list);) {
        *list = (struct request *)known->handle.next;
        handles_add(&prepared, (uintptr_t)*known->variable, known);
    }
}

static void start_all(struct mpi_call *call, const struct request *list)
{
    for (; list; list = (const struct request *)list->handle.next)
        request_start(call, list->variable, list->operation);
}

static void forget(const MPI_Request *request)
{
    if (request) {
        free(handles_take(&prepared, (uintptr_t)*request));
        free(take_started(*request, request));
    }
}

#define START(name, parameters, arguments, count)                                                            \
    WRAP_WITH(name, ROLE_POINT_TO_POINT, parameters,                                                         \
              __attribute__((cleanup(return_prepared))) struct request *list =                               \
                  take_prepared(&call, count, requests),                                                     \
              arguments, start_all(&call, list))

START(Start, (MPI_Request * requests), (requests), 1)
START(Startall, (int count, MPI_Request *requests), (count, requests), count)
WRAP_WITH(Request_free, ROLE_POINT_TO_POINT, (MPI_Request * request), forget(request), (request), (void)0)

void trace_arrival(enum live_event_type type, struct place place, const MPI_Status *status, uint64_t request)
{
    if (place.communicator && status->MPI_SOURCE >= 0)
        recorder->event(type, place.communicator,
                        &(struct live_message){place.first_peer + status->MPI_SOURCE, status->MPI_TAG, 0,
                                               bytes_received(status), request},
                        false);
}

static void trace_completion(const struct operation *operation, const MPI_Status *status)
{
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
}

/* A wait erases the requests that it completes, and the program may not want their statuses. */
struct waiting {
    MPI_Request *requests;        /* NULL if the wait is not followed */
    const MPI_Request *variables; /* the program's */
    int unsettled;                /* their number, until the call has succeeded */
    MPI_Status *statuses;
    void *allocated;
    MPI_Request inline_requests[INLINE_REQUESTS];
    MPI_Status inline_statuses[INLINE_REQUESTS];
};

/* A wait that fails may have erased requests too, and MPI will use their handles again. */
static void end_waiting(struct waiting *waiting)
{
    for (int i = 0; waiting->requests && i < waiting->unsettled; i++)
        if (waiting->variables[i] != waiting->requests[i])
            free(take_started(waiting->requests[i], &waiting->variables[i]));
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
    waiting->variables = requests;
    waiting->unsettled = count;
    memcpy(waiting->requests, requests, count * sizeof(MPI_Request));
    _Static_assert(sizeof(MPI_Request) <= sizeof(int) || _Alignof(MPI_Status) >= _Alignof(MPI_Request),
                   "the requests follow the statuses");
    return waiting->statuses = statuses == MPI_STATUSES_IGNORE ? own : statuses;
}

/* Without indexes, the first count requests are complete. MPI_UNDEFINED is negative. */
static void complete_some(struct waiting *waiting, int count, const int *indexes)
{
    waiting->unsettled = 0;
    for (int i = 0; waiting->requests && i < count; i++) {
        int at = indexes ? indexes[i] : i;
        struct request *known = at < 0 ? NULL : take_started(waiting->requests[at], &waiting->variables[at]);
        if (known && known->operation.place.communicator)
            trace_completion(&known->operation, &waiting->statuses[i]);
        free(known);
    }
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
