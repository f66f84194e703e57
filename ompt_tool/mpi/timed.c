/* The calls that may take long, and of which only the time is recorded. An MPI need not have them all. The
 * file "unrecorded" lists the calls that are not wrapped. */
#include "ompt_tool/mpi/requests.h"

#define TIMED(name, role) WRAP_WORDS(name, role, (void)0)

/* The last argument is the word that points to the call's request. */
#define REQUESTING(name, role, last) WRAP_WORDS(name, role, request_start_untraced(&call, last))

#define MESSAGE(name) TIMED(name, ROLE_POINT_TO_POINT)
#define COLLECTIVE(name) TIMED(name, ROLE_COLLECTIVE)
#define ONE_SIDED(name) TIMED(name, ROLE_ONE_SIDED)
#define FILE_CALL(name) TIMED(name, ROLE_FILE)
#define OTHER(name) TIMED(name, ROLE_OTHER)

/* These wrap a function and its form for large counts. */
#define BOTH(wrap, name) wrap(name) wrap(name##_c)
#define BOTH_REQUESTING(name, role, last) REQUESTING(name, role, last) REQUESTING(name##_c, role, last)

// clang-format off
#define PERSISTENT(name) BOTH(COLLECTIVE, name##_init)
#define NEIGHBOURS(name, last) \
    BOTH(COLLECTIVE, Neighbor_##name) PERSISTENT(Neighbor_##name) \
    BOTH_REQUESTING(Ineighbor_##name, ROLE_COLLECTIVE, last)

#define SPLIT(name) BOTH(FILE_CALL, name) BOTH(FILE_CALL, name##_begin) FILE_CALL(name##_end)
#define FILE_ACCESS(verb) \
    BOTH(FILE_CALL, File_##verb) BOTH(FILE_CALL, File_##verb##_at) BOTH(FILE_CALL, File_##verb##_shared) \
    SPLIT(File_##verb##_all) SPLIT(File_##verb##_at_all) SPLIT(File_##verb##_ordered) \
    BOTH_REQUESTING(File_i##verb, ROLE_FILE, e) BOTH_REQUESTING(File_i##verb##_all, ROLE_FILE, e) \
    BOTH_REQUESTING(File_i##verb##_at, ROLE_FILE, f) BOTH_REQUESTING(File_i##verb##_at_all, ROLE_FILE, f) \
    BOTH_REQUESTING(File_i##verb##_shared, ROLE_FILE, e)

/* It has one argument more than WORDS. */
#define GET_ACCUMULATE(name) \
    DECLARE_NEXT(name) \
    static int wrap_##name(WORD_DECLARATIONS, MPI_Request *request) \
    { \
        struct mpi_call call = ENTER(name, ROLE_ONE_SIDED); \
        int result = ((__typeof__(&wrap_##name))next_##name)(WORDS, request); \
        if (result == MPI_SUCCESS) \
            request_start_untraced(&call, request); \
        return leave(&call, result); \
    } \
    REGISTER(name)

MESSAGE(Probe) MESSAGE(Iprobe) MESSAGE(Cancel) BOTH(MESSAGE, Mrecv) BOTH_REQUESTING(Imrecv, ROLE_POINT_TO_POINT, e)
MESSAGE(Request_get_status) MESSAGE(Request_get_status_all) MESSAGE(Request_get_status_any)
MESSAGE(Request_get_status_some)
MESSAGE(Psend_init) MESSAGE(Precv_init) MESSAGE(Pready) MESSAGE(Pready_list) MESSAGE(Pready_range) MESSAGE(Parrived)
BOTH(MESSAGE, Buffer_detach) BOTH(MESSAGE, Comm_detach_buffer) BOTH(MESSAGE, Session_detach_buffer)
MESSAGE(Buffer_flush) MESSAGE(Comm_flush_buffer) MESSAGE(Session_flush_buffer)
REQUESTING(Buffer_iflush, ROLE_POINT_TO_POINT, a) REQUESTING(Comm_iflush_buffer, ROLE_POINT_TO_POINT, b)
REQUESTING(Session_iflush_buffer, ROLE_POINT_TO_POINT, b)

NEIGHBOURS(allgather, h) NEIGHBOURS(allgatherv, i) NEIGHBOURS(alltoall, h) NEIGHBOURS(alltoallv, j)
NEIGHBOURS(alltoallw, j)

/* Ranks may start persistent collectives in different orders, so a trace could not match them. */
COLLECTIVE(Barrier_init) PERSISTENT(Bcast) PERSISTENT(Scatter) PERSISTENT(Scatterv) PERSISTENT(Gather)
PERSISTENT(Gatherv) PERSISTENT(Reduce) PERSISTENT(Allreduce) PERSISTENT(Scan) PERSISTENT(Exscan)
PERSISTENT(Reduce_scatter) PERSISTENT(Reduce_scatter_block) PERSISTENT(Allgather) PERSISTENT(Allgatherv)
PERSISTENT(Alltoall) PERSISTENT(Alltoallv) PERSISTENT(Alltoallw)

COLLECTIVE(Comm_spawn) COLLECTIVE(Comm_spawn_multiple) COLLECTIVE(Comm_accept) COLLECTIVE(Comm_connect)
COLLECTIVE(Comm_join) COLLECTIVE(Comm_set_info)
OTHER(Open_port) OTHER(Close_port) OTHER(Publish_name) OTHER(Unpublish_name) OTHER(Lookup_name) OTHER(Abort)

ONE_SIDED(Win_flush) ONE_SIDED(Win_flush_all) ONE_SIDED(Win_flush_local) ONE_SIDED(Win_flush_local_all)
ONE_SIDED(Win_sync) ONE_SIDED(Win_attach) ONE_SIDED(Win_detach) ONE_SIDED(Win_set_info)
BOTH(ONE_SIDED, Put) BOTH(ONE_SIDED, Get) BOTH(ONE_SIDED, Accumulate) BOTH(ONE_SIDED, Get_accumulate)
ONE_SIDED(Fetch_and_op) ONE_SIDED(Compare_and_swap)
BOTH_REQUESTING(Rput, ROLE_ONE_SIDED, i) BOTH_REQUESTING(Rget, ROLE_ONE_SIDED, i)
BOTH_REQUESTING(Raccumulate, ROLE_ONE_SIDED, j) BOTH(GET_ACCUMULATE, Rget_accumulate)

FILE_CALL(File_open) FILE_CALL(File_close) FILE_CALL(File_delete) FILE_CALL(File_sync) FILE_CALL(File_set_view)
FILE_CALL(File_set_size) FILE_CALL(File_get_size) FILE_CALL(File_preallocate) FILE_CALL(File_set_atomicity)
FILE_CALL(File_set_info) FILE_CALL(File_seek) FILE_CALL(File_seek_shared) FILE_CALL(File_get_position_shared)
FILE_ACCESS(read) FILE_ACCESS(write)
    // clang-format on
