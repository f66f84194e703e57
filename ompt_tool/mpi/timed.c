/* The calls that may take long, and of which only the time is recorded. */
#include "ompt_tool/mpi/wrap.h"

#define TIMED(name, role)                                                                                    \
    DECLARE_NEXT(name)                                                                                       \
    static int wrap_##name WORD_PARAMETERS                                                                   \
    {                                                                                                        \
        struct mpi_call call = ENTER(name, role);                                                            \
        return leave(&call, WITH_WORDS(NEXT(name)));                                                         \
    }                                                                                                        \
    REGISTER(name)

#define MESSAGE(name) TIMED(name, ROLE_POINT_TO_POINT)
#define COLLECTIVE(name) TIMED(name, ROLE_COLLECTIVE)
#define OTHER(name) TIMED(name, ROLE_OTHER)

// clang-format off
MESSAGE(Probe) MESSAGE(Iprobe) MESSAGE(Mrecv) MESSAGE(Imrecv) MESSAGE(Cancel) MESSAGE(Buffer_detach)

COLLECTIVE(Neighbor_allgather) COLLECTIVE(Neighbor_allgatherv) COLLECTIVE(Neighbor_alltoall)
COLLECTIVE(Neighbor_alltoallv) COLLECTIVE(Neighbor_alltoallw) COLLECTIVE(Ineighbor_allgather)
COLLECTIVE(Ineighbor_allgatherv) COLLECTIVE(Ineighbor_alltoall) COLLECTIVE(Ineighbor_alltoallv)
COLLECTIVE(Ineighbor_alltoallw) COLLECTIVE(Comm_spawn) COLLECTIVE(Comm_spawn_multiple) COLLECTIVE(Comm_accept)
COLLECTIVE(Comm_connect)

OTHER(Win_create) OTHER(Win_create_dynamic) OTHER(Win_allocate) OTHER(Win_allocate_shared) OTHER(Win_free)
OTHER(Win_fence) OTHER(Win_post) OTHER(Win_start) OTHER(Win_complete) OTHER(Win_wait) OTHER(Win_lock)
OTHER(Win_unlock) OTHER(Win_lock_all) OTHER(Win_unlock_all) OTHER(Win_flush) OTHER(Win_flush_all)
OTHER(Win_flush_local) OTHER(Win_flush_local_all) OTHER(Put) OTHER(Get) OTHER(Accumulate) OTHER(Get_accumulate)
OTHER(Fetch_and_op) OTHER(Compare_and_swap)

#if MPI_VERSION >= 4
OTHER(Win_create_c) OTHER(Win_allocate_c)
#endif

OTHER(File_open) OTHER(File_close) OTHER(File_sync) OTHER(File_set_view) OTHER(File_read) OTHER(File_read_all)
OTHER(File_read_at) OTHER(File_read_at_all) OTHER(File_read_shared) OTHER(File_read_ordered) OTHER(File_write)
OTHER(File_write_all) OTHER(File_write_at) OTHER(File_write_at_all) OTHER(File_write_shared)
OTHER(File_write_ordered)

    // clang-format on
