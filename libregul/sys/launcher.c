#include "libregul/sys/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libregul/base/hash.h"
#include "libregul/base/util.h"

/* The innermost launcher comes first, since mpirun may itself run under srun. */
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

static const struct launcher *find_launcher(int *rank, int *size)
{
    for (const struct launcher *by = launchers; by < launchers + REGUL_COUNT(launchers); by++) {
        *rank = read_number(by->rank);
        *size = read_number(by->size);
        if (*rank >= 0 && *rank < *size && *size <= REGUL_MAX_RANKS)
            return by;
    }
    return NULL;
}

bool regul_launcher_has_ranks(void)
{
    int rank, size;
    return find_launcher(&rank, &size) && size > 1;
}

/* The process that serves PMI to the ranks on this node, or 0. */
static pid_t find_pmi_server(void)
{
    struct ucred server = {0};
    int fd = read_number("PMI_FD");
    if (fd >= 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &(socklen_t){sizeof server});
    return server.pid;
}

/* Hydra names no job in the environment. But on every node, its proxy has the launcher's address and the
 * job's number there as arguments. Returns their hash, or 0. */
static uint64_t read_hydra_job(pid_t proxy)
{
    char path[32], words[2048];
    snprintf(path, sizeof path, "/proc/%d/cmdline", proxy);
    ssize_t size = regul_read_file(path, words, sizeof words);
    uint64_t hash = 0;
    const char *option = "";
    for (const char *word = words; word - words < size; option = word, word += strlen(word) + 1)
        if (strcmp(option, "--control-port") == 0 || (hash && strcmp(option, "--pgid") == 0))
            hash = regul_hash_bytes(hash ? hash : REGUL_HASH_START, word, strlen(word));
    return hash;
}

/* Of the launchers, only Hydra needs this. The request is one of version 1 of PMI's wire protocol. */
void regul_launcher_abort(int status)
{
    char request[48];
    int length = snprintf(request, sizeof request, "cmd=abort exitcode=%d\n", status);
    if (!regul_launcher_has_ranks() || find_pmi_server() != getppid() || !read_hydra_job(getppid()))
        return;
    usleep(100000); /* Hydra drops the output that it has not yet passed on */
    send(read_number("PMI_FD"), request, length, MSG_NOSIGNAL);
}

/* The list has each node's tasks, with repeats as in "4(x3),2". */
static int slurm_tasks_on_node(void)
{
    char *list = getenv("SLURM_STEP_TASKS_PER_NODE");
    for (long node = read_number("SLURM_NODEID"); list && node >= 0; list++) {
        long tasks = strtol(list, &list, 10);
        node -= strncmp(list, "(x", 2) == 0 ? MAX(strtol(list + 2, NULL, 10), 1) : 1;
        if (node < 0)
            return (int)MIN(tasks, REGUL_MAX_RANKS);
        if (!(list = strchr(list, ',')))
            break;
    }
    return -1;
}

static void read_place_on_node(struct regul_launcher *launch, const struct launcher *by)
{
    int rank, size;
    if (strcmp(by->name, "ompi") == 0) {
        rank = read_number("OMPI_COMM_WORLD_LOCAL_RANK");
        size = read_number("OMPI_COMM_WORLD_LOCAL_SIZE");
    } else if (getenv("MPI_LOCALRANKID")) { /* Hydra */
        rank = read_number("MPI_LOCALRANKID");
        size = read_number("MPI_LOCALNRANKS");
    } else {
        rank = read_number("SLURM_LOCALID");
        size = slurm_tasks_on_node();
    }
    if (rank >= 0 && rank < size) {
        launch->node_rank = rank;
        launch->node_size = size;
    }
}

void regul_launcher_read(struct regul_launcher *launch)
{
    int rank, size;
    const struct launcher *by = find_launcher(&rank, &size);
    *launch = (struct regul_launcher){.rank = by ? rank : 0, .size = by ? size : 1};
    if (!by)
        return;
    const char *first = getenv(by->identity[0]), *second = getenv(by->identity[1]);
    pid_t server = first || second ? 0 : find_pmi_server();
    uint64_t hydra_job = server ? read_hydra_job(server) : 0;
    if (hydra_job)
        snprintf(launch->key, sizeof launch->key, "hydra-%016" PRIx64, hydra_job);
    else
        snprintf(launch->key, sizeof launch->key, "%s-%.40s-%.40s", by->name, first ? first : "",
                 second ? second : "");
    regul_plain_name(launch->key);
    if (!first && !second && !server)
        return;
    read_place_on_node(launch, by);
    /* Nodes that are containers may share a folder, and Slurm's steps share a job's number. */
    const char *parts[] = {first, second, getenv("SLURM_NODEID"), getenv("SLURM_STEP_ID")};
    struct utsname host = {0};
    uname(&host);
    launch->node_key = regul_hash_bytes(regul_hash_string(host.nodename) ^ hydra_job, &server, sizeof server);
    for (size_t i = 0; i < REGUL_COUNT(parts); i++)
        if (parts[i])
            launch->node_key = regul_hash_bytes(launch->node_key, parts[i], strlen(parts[i]) + 1);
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
