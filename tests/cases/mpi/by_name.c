/* by_name LIBRARY PREFIX: opens an MPI and finds its functions through dlsym, as Julia does. */
#include <dlfcn.h>

#include "tests/cases/case.h"

#define MPICH_COMM_WORLD 0x44000000

static int call(void *library, const char *prefix, const char *name, void *argument)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    int (*function)(void *, void *) = dlsym(library, symbol);
    CHECK(function);
    return function(argument, NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    void *library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL | RTLD_DEEPBIND);
    CHECK(library);
    void *world = dlsym(library, "ompi_mpi_comm_world");
    CHECK(call(library, argv[2], "Init", NULL) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(call(library, argv[2], "Barrier", world ? world : (void *)MPICH_COMM_WORLD) == 0);
    return call(library, argv[2], "Finalize", NULL);
}
