/* The cores that this process may use: its affinity mask, limited by a cgroup's quota or by Slurm. */
#pragma once

#include <sched.h>

struct regul_machine {
    cpu_set_t allowed;
    int cpus;            /* in the mask */
    double quota;        /* the cgroup's or Slurm's, whichever is tighter, in CPUs, or 0 for none */
    int usable;          /* the smaller of the two, with the quota rounded up */
    int allotted;        /* the CPUs that Slurm allotted, if that is fewer than the mask has; otherwise 0 */
    double cgroup_quota; /* as regul_cgroup_quota gives it */
    int slurm_cpus;      /* as regul_launcher_allotted_cpus gives them */
    int most_cpus;       /* that the mask has ever had. A runtime may still count on those */
};

/* Reads the calling thread's mask and the process's quota. Returns 0 or -errno. */
int regul_machine_read(struct regul_machine *machine);

/* Counts again from the mask, cgroup_quota and slurm_cpus. It reads nothing. */
void regul_machine_count(struct regul_machine *machine);
