/* The load that regul does not manage: the busy time of the daemon's CPUs, less that of its programs and
 * jobs. */
#ifndef REGUL_DAEMON_SCHED_LOAD_H
#define REGUL_DAEMON_SCHED_LOAD_H

#include <stdint.h>

/* Sets the board's other_load and other_cores. managed_ns is the managed CPU time since the last call. */
void load_measure(int64_t managed_ns);

/* The part of that which reads nothing: takes one span's figures. */
void load_note(int64_t other_ns, int64_t idle_ns, int64_t elapsed_ns);

/* Takes out a process that has turned out to be a regulated program, so that it is not counted twice. */
void load_disown(int64_t cpu_ns, int64_t age_ns);

#endif
