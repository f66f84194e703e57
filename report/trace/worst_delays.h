/* The call paths whose delays cost most waiting in MPI. It has a header of its own so that the analysis
 * compiles without OTF2. */
#pragma once

#include <stdint.h>

#define WORST_DELAYS 4

struct worst_delay {
    uint32_t node, thread; /* the thread whose delays there cost most */
    double cost_ns;        /* the waiting in MPI calls, direct and indirect; 0 in an unused entry */
    double thread_cost_ns, direct_ns; /* parts of that */
    double *waited_ns;                /* by process; the owner frees it */
};
