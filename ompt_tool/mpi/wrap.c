#include "ompt_tool/mpi/wrap.h"

#include <stdlib.h>
#include <string.h>

extern const struct regul_wrapper __start_wrappers[], __stop_wrappers[];

const struct regul_recorder *recorder;

int leave(const struct mpi_call *call, int result)
{
    if (call->entered)
        recorder->leave(call->entered, call->sent_bytes, call->received_bytes);
    return result;
}

int64_t bytes_of(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return size > 0 ? count * size : 0;
}

int64_t bytes_received(const MPI_Status *status)
{
    MPI_Count count = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &count);
    return count > 0 ? count : 0;
}

__attribute__((visibility("default"))) const struct regul_wrapper *
regul_mpi_attach(const struct regul_recorder *attached)
{
    size_t size = (uintptr_t)__stop_wrappers - (uintptr_t)__start_wrappers;
    struct regul_wrapper *list = calloc(1, size + sizeof *list);
    recorder = attached;
    return list ? memcpy(list, __start_wrappers, size) : NULL;
}
