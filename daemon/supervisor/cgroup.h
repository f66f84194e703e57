/* Stops jobs with the version 2 cgroup freezer, which a job can neither notice nor escape by forking. */
#ifndef REGUL_DAEMON_SUPERVISOR_CGROUP_H
#define REGUL_DAEMON_SUPERVISOR_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

/* Makes a cgroup and forks into it. The caller must have only one thread. Returns as fork does, and gives the
 * parent a descriptor for cgroup_freeze. After a failure no cgroup is left. */
pid_t cgroup_fork(const char *folder, int *freezer_fd);

bool cgroup_freeze(int freezer_fd, bool frozen);

/* Thaws a cgroup, and removes it if it is empty. An empty name does nothing. */
void cgroup_release(const char *folder);

#endif
