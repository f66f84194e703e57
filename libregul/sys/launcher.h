/* What mpirun or srun tells a process about its place in a job, read from the environment. */
#pragma once

#define REGUL_MAX_RANKS (1 << 24)

struct regul_launcher {
    int rank, size; /* 0 and 1 without a launcher */
    char key[96];   /* the same on all ranks, and "" without a launcher. It is safe in a file name or JSON */
};

void regul_launcher_read(struct regul_launcher *launcher);

/* Replaces all but letters, digits, dots and dashes with '_', in place. Returns name. */
char *regul_plain_name(char *name);

/* The CPUs that Slurm has allotted to this task, or else to its job on this node, or 0 outside Slurm. */
int regul_launcher_allotted_cpus(void);
