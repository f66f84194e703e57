/* Loads the MPI wrappers that fit the program's MPI library, and serves them. */
#ifndef REGUL_TOOL_RECORD_MPI_H
#define REGUL_TOOL_RECORD_MPI_H

#include "ompt_tool/loader/elf_object.h"

/* The wrapper for a name without its "MPI_", or NULL. The library is the one that defines the name. */
void *record_mpi_wrapper(const struct elf_object *library, const char *name);

#endif
