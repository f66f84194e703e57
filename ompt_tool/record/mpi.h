/* Loads the MPI wrappers that fit the program's MPI library, and serves them. */
#pragma once

#include "ompt_tool/loader/elf_object.h"

/* The wrapper for a name without its "MPI_", or NULL. The library is the one that defines the name. */
void *record_mpi_wrapper(const struct elf_object *library, const char *name);
