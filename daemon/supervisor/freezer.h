/* Stops jobs with the version 2 cgroup freezer, which a job can neither notice nor escape by forking. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes a cgroup and forks into it. The caller must have only one thread. Returns as fork does, and gives the
 * parent a descriptor for freezer_set. After a failure no cgroup is left. */
pid_t freezer_fork(const char *folder, int *freezer_fd);

bool freezer_set(int freezer_fd, bool frozen);

/* Thaws a cgroup, and removes it if it is empty. An empty name does nothing. */
void freezer_release(const char *folder);

/* Nothing else thaws a job if the daemon and its supervisor die together, as under 'pkill -9 regul'. So this
 * starts a shell that waits for the caller to exit, and then thaws each cgroup whose path has the prefix. It
 * first waits up to a second, by locking the folder, for the previous daemon's shell. Returns 0 or -errno. */
int freezer_start_watchdog(const char *cgroup_prefix, const char *folder);
