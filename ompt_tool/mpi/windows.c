/* The calls that create the windows of one-sided communication, and those that synchronise on them. */
#include <stdlib.h>

#include "ompt_tool/mpi/communicators.h"
#include "ompt_tool/mpi/handles.h"

#define ALL_RANKS (-1)

enum epoch {
    EXPOSURE, /* from MPI_Win_post to MPI_Win_wait */
    ACCESS,   /* from MPI_Win_start to MPI_Win_complete */
    EPOCH_COUNT
};

struct window {
    struct handle handle;
    live_ref ref, groups[EPOCH_COUNT];
};

static struct handles windows = NO_HANDLES; /* empty unless there is a trace */

static struct window *find(MPI_Win win)
{
    return recorder->traced ? handles_find(&windows, (uintptr_t)win) : NULL;
}

static void trace_collective(const struct window *window, enum live_operation operation)
{
    struct live_message message = {.tag = operation};
    if (window) {
        recorder->event(EVENT_RMA_COLLECTIVE_BEGIN, window->ref, &message, true);
        recorder->event(EVENT_RMA_COLLECTIVE_END, window->ref, &message, false);
    }
}

/* Every member must count a new window, whether or not the call is recorded. */
static void was_made(const struct mpi_call *call, const void *comm_word, const MPI_Win *win)
{
    MPI_Comm comm = (MPI_Comm)(uintptr_t)comm_word;
    struct live_rma_window record = {.communicator = communicator_place(comm).communicator};
    if (!record.communicator)
        return;
    record.number = communicator_count_window(comm);
    struct window *window = call->entered ? calloc(1, sizeof *window) : NULL;
    if (window && (window->ref = recorder->keep(LIVE_RMA_WINDOW, &record, sizeof record))) {
        trace_collective(window, OPERATION_CREATE_HANDLE);
        handles_add(&windows, (uintptr_t)*win, window);
    } else {
        free(window);
    }
}

#define CREATOR(name, comm, last) WRAP_WORDS(name, ROLE_ONE_SIDED, was_made(&call, comm, last))

CREATOR(Win_create, e, f)
CREATOR(Win_create_c, e, f)
CREATOR(Win_create_dynamic, b, c)
CREATOR(Win_allocate, d, f)
CREATOR(Win_allocate_c, d, f)
CREATOR(Win_allocate_shared, d, f)
CREATOR(Win_allocate_shared_c, d, f)

/* The window is forgotten first, since another thread may get the same handle at once. */
DECLARE_NEXT(Win_free)
static int wrap_Win_free(MPI_Win *win)
{
    struct mpi_call call = ENTER(Win_free, ROLE_ONE_SIDED);
    struct window *window = win ? handles_take(&windows, (uintptr_t)*win) : NULL;
    int result = NEXT(Win_free)(win);
    if (result == MPI_SUCCESS) {
        trace_collective(call.entered ? window : NULL, OPERATION_DESTROY_HANDLE);
        free(window);
    } else if (window) {
        handles_add(&windows, window->handle.key, window);
    }
    return leave(&call, result);
}
REGISTER(Win_free)

static void trace_epoch(enum live_event_type type, const struct window *window, enum epoch epoch)
{
    if (window && window->groups[epoch])
        recorder->event(type, window->ref, &(struct live_message){.request = window->groups[epoch]}, false);
}

static void begin_epoch(MPI_Win win, enum epoch epoch, MPI_Group group)
{
    struct window *window = find(win);
    if (window)
        window->groups[epoch] = communicator_group(group);
    trace_epoch(EVENT_RMA_EPOCH_BEGIN, window, epoch);
}

static void end_epoch(MPI_Win win, enum epoch epoch)
{
    trace_epoch(EVENT_RMA_EPOCH_END, find(win), epoch);
}

static void trace_lock(enum live_event_type type, MPI_Win win, int rank, bool shared)
{
    const struct window *window = find(win);
    if (window)
        recorder->event(type, window->ref, &(struct live_message){.peer = rank, shared},
                        type == EVENT_RMA_LOCK);
}

#define SYNCHRONISE(name, parameters, arguments, after)                                                      \
    WRAP(name, ROLE_ONE_SIDED, parameters, arguments, after)

// clang-format off
SYNCHRONISE(Win_fence, (int mode, MPI_Win win), (mode, win), trace_collective(find(win), OPERATION_BARRIER))
SYNCHRONISE(Win_post, (MPI_Group group, int mode, MPI_Win win), (group, mode, win), begin_epoch(win, EXPOSURE, group))
SYNCHRONISE(Win_start, (MPI_Group group, int mode, MPI_Win win), (group, mode, win), begin_epoch(win, ACCESS, group))
SYNCHRONISE(Win_complete, (MPI_Win win), (win), end_epoch(win, ACCESS))
SYNCHRONISE(Win_wait, (MPI_Win win), (win), end_epoch(win, EXPOSURE))
SYNCHRONISE(Win_test, (MPI_Win win, int *done), (win, done), *done ? end_epoch(win, EXPOSURE) : (void)0)
SYNCHRONISE(Win_lock, (int type, int rank, int mode, MPI_Win win), (type, rank, mode, win),
            rank == MPI_PROC_NULL ? (void)0 : trace_lock(EVENT_RMA_LOCK, win, rank, type == MPI_LOCK_SHARED))
SYNCHRONISE(Win_unlock, (int rank, MPI_Win win), (rank, win),
            rank == MPI_PROC_NULL ? (void)0 : trace_lock(EVENT_RMA_UNLOCK, win, rank, false))
SYNCHRONISE(Win_lock_all, (int mode, MPI_Win win), (mode, win), trace_lock(EVENT_RMA_LOCK, win, ALL_RANKS, true))
SYNCHRONISE(Win_unlock_all, (MPI_Win win), (win), trace_lock(EVENT_RMA_UNLOCK, win, ALL_RANKS, false))
// clang-format on
