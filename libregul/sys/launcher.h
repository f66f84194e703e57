/* What mpirun or srun tells a process about its place in a job, read from the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGUL_MAX_RANKS (1 << 24)

struct regul_launcher {
    int rank, size; /* 0 and 1 without a launcher */
    char key[96];   /* the same on all ranks, and "" without a launcher. It is safe in a file name or JSON */
    int node_rank, node_size; /* among the ranks on this node. The size is 0 if any of these is unknown */
    uint64_t node_key;        /* the same on those ranks, and on no others */
};

/* Call it before MPI ends, which closes the launcher's socket. */
void regul_launcher_read(struct regul_launcher *launcher);

/* Ends the whole launch with that status, if its launcher would not do so when this rank exits before it has
 * started MPI. The other ranks would wait for it for ever. It does nothing in a process that a rank has
 * started. */
void regul_launcher_abort(int status);

/* Whether a launcher has started more than one rank. It makes no system call. */
bool regul_launcher_has_ranks(void);

/* Replaces all but letters, digits, dots and dashes with '_', in place. Returns name. */
char *regul_plain_name(char *name);

/* The CPUs that Slurm has allotted to this task, or else to its job on this node, or 0 outside Slurm. */
int regul_launcher_allotted_cpus(void);
