/* Redirects an object's calls of MPI to regul's wrappers, which balance the ranks and record the calls. */
#pragma once

#include "ompt_tool/loader/elf_object.h"

/* The caller holds the dynamic loader's lock. */
void mpi_redirect(const struct elf_object *object);
