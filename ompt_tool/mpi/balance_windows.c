/* Counts the windows that other ranks reach through messages. An access to one may need this rank to call
 * MPI, at a time that it cannot know, so the rank does not sleep while it has any. */
#include "ompt_tool/mpi/balance.h"

atomic_int balance_windows;

#define CREATOR(name)                                                                                        \
    BALANCED(name, WORD_PARAMETERS)                                                                          \
    {                                                                                                        \
        int result = WITH_WORDS(PMPI_##name);                                                                \
        balance_windows += result == MPI_SUCCESS;                                                            \
        return result;                                                                                       \
    }

CREATOR(Win_create)
CREATOR(Win_create_dynamic)
CREATOR(Win_allocate)
#if MPI_VERSION >= 4
CREATOR(Win_create_c)
CREATOR(Win_allocate_c)
#endif

BALANCED(Win_free, (MPI_Win * window))
{
    int *flavor, found = 0;
    if (window && *window != MPI_WIN_NULL)
        PMPI_Win_get_attr(*window, MPI_WIN_CREATE_FLAVOR, (void *)&flavor, &found);
    bool counted = found && *flavor != MPI_WIN_FLAVOR_SHARED;
    int result = PMPI_Win_free(window);
    balance_windows -= counted && result == MPI_SUCCESS;
    return result;
}
