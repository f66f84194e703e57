/* Thaws frozen jobs when the daemon and their keepers die together, as under 'pkill -9 regul'. The kernel
 * undoes a stop by signals unaided, but never a freeze. */
#ifndef REGUL_DAEMON_SUPERVISOR_RESCUER_H
#define REGUL_DAEMON_SUPERVISOR_RESCUER_H

/* Starts a process that waits for the caller's end, and then thaws each cgroup whose path has the prefix. It
 * first waits for the last daemon's rescuer, through a lock on the folder. Returns 0 or -errno. */
int rescuer_start(const char *cgroup_prefix, const char *folder);

#endif
