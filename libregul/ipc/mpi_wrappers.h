/* What a library of MPI wrappers offers libregul.so. Both must come from the same build. */
#pragma once

#include "libregul/ipc/balancer.h"
#include "libregul/store/recorder.h"

struct regul_wrapper {
    const char *name; /* without "MPI_". It is NULL at the end of a list */
    void *function;   /* NULL if the function is not wrapped in this run */
    void **next;      /* holds what a recording wrapper calls: the balancing one. If that is NULL, libregul.so
                         stores MPI's own function there */
};

/* The library's one export. The recorder is NULL unless the run is recorded. It returns a list in the order
 * of strcmp, or NULL. */
const struct regul_wrapper *regul_mpi_attach(const struct regul_recorder *recording,
                                             const struct regul_balancer *balancing);
