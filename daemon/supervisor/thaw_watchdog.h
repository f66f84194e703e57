/* Thaws frozen jobs when the daemon and their supervisors die together, as under 'pkill -9 regul'. Jobs that
 * were stopped by signals need no such help: see tree.h. */
#ifndef REGUL_DAEMON_SUPERVISOR_THAW_WATCHDOG_H
#define REGUL_DAEMON_SUPERVISOR_THAW_WATCHDOG_H

/* Starts a shell that waits for the caller to exit, and then thaws each cgroup whose path has the prefix. A
 * lock on the folder makes the caller wait up to a second for the previous daemon's. Returns 0 or -errno. */
int thaw_watchdog_start(const char *cgroup_prefix, const char *folder);

#endif
