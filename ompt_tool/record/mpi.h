/* Records what the MPI wrappers report. */
#pragma once

#include "libregul/store/recorder.h"

/* Returns NULL unless the run is recorded. */
const struct regul_recorder *record_mpi_recorder(void);

/* Says why MPI calls are not recorded, if the run is: the reason at once, and that some are missing in the
 * report. */
__attribute__((format(printf, 1, 2))) void record_mpi_explain(const char *format, ...);
