/* Finds the calling process's cgroup, in version 1 or 2, and its limits. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Finds the folder of the process's cgroup in the version 1 hierarchy of a controller, such as "memory", or
 * in the version 2 hierarchy if the controller is NULL. The folder's cgroup.procs lists the caller. If there
 * is no such folder, it returns false and leaves an empty string. */
bool regul_cgroup_find_own(char folder[static PATH_MAX], const char *controller);

/* Returns the tightest quota of the process's cgroup and its ancestors, in CPUs, or 0 if there is none.
 * The root is put before every path: it is "" except in tests. */
double regul_cgroup_quota(const char *root);

/* The process's cgroup for one controller, in whichever version has that. */
struct regul_cgroup {
    char folder[PATH_MAX];
    size_t top; /* the length of the mount point, or 0 if there is no such cgroup */
    bool unified;
};

void regul_cgroup_locate(struct regul_cgroup *cgroup, const char *root, const char *controller);

/* Returns how many more threads and processes pids.max allows there and in its ancestors, or INFINITY. */
double regul_cgroup_spare_tasks(const struct regul_cgroup *cgroup);
