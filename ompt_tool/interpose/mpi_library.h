/* Loads the wrappers for the ABI of the program's MPI library, and binds them to that library. The wrappers
 * name no library and refer to MPI weakly. So they load no second MPI, and an older one may lack functions.
 */
#pragma once

#include "libregul/ipc/mpi_wrappers.h"
#include "ompt_tool/loader/elf_object.h"

/* Returns the wrappers, and the library then stays loaded. The recorder may be NULL. If it is not, a failure
 * is explained to the user. */
const struct regul_wrapper *mpi_library_load_wrappers(const struct elf_object *library,
                                                      const struct regul_recorder *recorder,
                                                      const struct regul_balancer *balancer);

/* The wrapper for a name without its "MPI_". It is NULL if there is none, or the library cannot serve it. */
void *mpi_library_find_wrapper(const struct regul_wrapper *wrappers, const struct elf_object *library,
                               const char *name);
