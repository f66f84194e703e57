/* Records what the MPI wrappers report. */
#pragma once

#include "libregul/store/recorder.h"

/* Returns NULL unless the run is recorded. */
const struct regul_recorder *record_mpi_recorder(void);
