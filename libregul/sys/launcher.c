#include "libregul/sys/launcher.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

/* The innermost launcher comes first, since mpirun may itself run under srun. MPICH names no job. */
static const struct launcher {
    const char *name, *rank, *size, *identity[2];
} launchers[] = {
    {"ompi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"pmi", "PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "PMI_KVSNAME"}},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

/* Returns -1 unless the variable holds a number. */
static int read_number(const char *variable)
{
    const char *text = getenv(variable);
    if (!text || !*text || strlen(text) > 8 || text[strspn(text, "0123456789")])
        return -1;
    return (int)strtol(text, NULL, 10);
}

void regul_launcher_read(struct regul_launcher *launch)
{
    *launch = (struct regul_launcher){.size = 1};
    for (const struct launcher *by = launchers; by < launchers + REGUL_COUNT(launchers); by++) {
        int rank = read_number(by->rank), size = read_number(by->size);
        if (rank < 0 || rank >= size || size > REGUL_MAX_RANKS)
            continue;
        const char *first = getenv(by->identity[0]), *second = getenv(by->identity[1]);
        *launch = (struct regul_launcher){rank, size, ""};
        snprintf(launch->key, sizeof launch->key, "%s-%.40s-%.40s", by->name, first ? first : "",
                 second ? second : "");
        regul_plain_name(launch->key);
        return;
    }
}

char *regul_plain_name(char *name)
{
    for (char *at = name; *at; at++) {
        bool letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
        if (!letter && !strchr("0123456789.-", *at))
            *at = '_';
    }
    return name;
}

/* A batch script, and the daemons of an mpirun within it, have the whole of the node's allotment. */
int regul_launcher_allotted_cpus(void)
{
    bool task =
        getenv("SLURM_STEP_NUM_TASKS") && !getenv("OMPI_COMM_WORLD_RANK") && !getenv("MPI_LOCALRANKID");
    int cpus = task ? read_number("SLURM_CPUS_PER_TASK") : -1;
    if (cpus <= 0)
        cpus = read_number("SLURM_CPUS_ON_NODE");
    return MAX(cpus, 0);
}
