/* The load that regul does not manage: the busy time of the daemon's CPUs, less that of its programs and
 * jobs. */
#ifndef REGUL_DAEMON_LOAD_H
#define REGUL_DAEMON_LOAD_H

#include <stdint.h>

/* Sets the board's other_load and other_cores. managed_ns is the managed CPU time since the last call. */
void load_measure(int64_t managed_ns);

#endif
