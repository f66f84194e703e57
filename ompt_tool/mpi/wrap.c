#include "ompt_tool/mpi/wrap.h"

#include <stdlib.h>
#include <string.h>

extern const struct regul_wrapper __start_wrappers[], __stop_wrappers[], __start_balanced[],
    __stop_balanced[];

const struct regul_recorder *recorder;
const struct regul_balancer *attached_balancer;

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

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct regul_wrapper *)left)->name, ((const struct regul_wrapper *)right)->name);
}

/* Every function that is balanced is recorded too, which the script "account" checks. */
__attribute__((visibility("default"))) const struct regul_wrapper *
regul_mpi_attach(const struct regul_recorder *recording, const struct regul_balancer *balancing)
{
    size_t size = (uintptr_t)__stop_wrappers - (uintptr_t)__start_wrappers;
    struct regul_wrapper *list = calloc(1, size + sizeof *list);
    if (!list)
        return NULL;
    recorder = recording;
    attached_balancer = balancing;
    memcpy(list, __start_wrappers, size);
    size_t count = size / sizeof *list;
    qsort(list, count, sizeof *list, by_name);
    for (const struct regul_wrapper *balanced = __start_balanced; balanced != __stop_balanced; balanced++) {
        const struct regul_wrapper *wrapper = bsearch(balanced, list, count, sizeof *list, by_name);
        if (wrapper)
            *wrapper->next = balanced->function;
    }
    for (size_t i = 0; !recorder && i < count; i++)
        list[i].function = *list[i].next;
    return list;
}
