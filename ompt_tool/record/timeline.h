/* Records over time the cores of a master's team, whether the master is in MPI or in serial code, and when
 * each region and MPI call ran. The caller must have acquired the thread. A worker's state is ignored. */
#pragma once

#include "ompt_tool/record/thread.h"

/* From that time on the master is in a region that occupies that many cores. */
void record_timeline_set_cores(struct record_thread *thread, int cores, int64_t now_ns);

/* A call of a region, or of MPI, has ended. */
void record_timeline_end_call(struct record_thread *thread, struct live_node *node, int64_t began_ns,
                              int64_t now_ns);
void record_timeline_end_mpi(struct record_thread *thread, struct live_node *node, int64_t began_ns,
                             int64_t now_ns);
