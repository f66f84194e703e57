/* The start and the end of MPI. The wrappers send messages of their own only if every rank has them, since
 * another rank would not answer, or would take a message for its program's. A roll in the run directory
 * tells. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "ompt_tool/mpi/clocks.h"
#include "ompt_tool/mpi/wrap.h"

#define VERDICT ".verdict"

struct roll {
    struct regul_launcher launch;
    char folder[PATH_MAX], own[PATH_MAX], verdict[PATH_MAX];
    bool is_signed;
};

/* A rank that finds its place taken shares the roll with another launch, so that a count would prove
 * nothing. */
static void sign(struct roll *roll)
{
    regul_launcher_read(&roll->launch);
    roll->is_signed = false;
    if (roll->launch.size == 1 ||
        !regul_run_path(roll->folder, "%s/mpi/%s-%d", recorder->folder, roll->launch.key,
                        roll->launch.size) ||
        !regul_run_path(roll->own, "%s/%d", roll->folder, roll->launch.rank) ||
        !regul_run_path(roll->verdict, "%s/" VERDICT, roll->folder) ||
        regul_make_parents(roll->own, 0777) < 0)
        return;
    int fd = open(roll->own, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    roll->is_signed = fd >= 0;
    if (fd >= 0)
        close(fd);
    else if (symlink("some", roll->verdict) < 0)
        return; /* there is one already */
}

/* Ranks may see different files, so the first to count decides for all. A link is made whole or not at all,
 * on a network file system too. */
static bool all_signed(const struct roll *roll, int ranks)
{
    char verdict[8] = "";
    if (!roll->is_signed || ranks != roll->launch.size)
        return false;
    if (readlink(roll->verdict, verdict, sizeof verdict - 1) > 0)
        return strcmp(verdict, "all") == 0;
    bool all = regul_count_entries(roll->folder, VERDICT) == ranks;
    if (symlink(all ? "all" : "some", roll->verdict) == 0)
        return all;
    return readlink(roll->verdict, verdict, sizeof verdict - 1) > 0 && strcmp(verdict, "all") == 0;
}

/* Once every rank has read the verdict. MPICH names no job, so its next launch has the same roll. */
static void clear(const struct roll *roll)
{
    if (roll->launch.rank == 0)
        unlink(roll->verdict);
    PMPI_Barrier(MPI_COMM_WORLD);
    unlink(roll->own);
}

static void join(const struct roll *roll)
{
    static struct live_process unrecorded; /* a rank without room to record still has to answer the others */
    struct live_process *process = recorder->process();
    process = process ? process : &unrecorded;
    PMPI_Comm_rank(MPI_COMM_WORLD, &process->rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &process->ranks);
    process->mpi = true;
    if (process->ranks == 1) {
        process->world = process->pid;
    } else if (all_signed(roll, process->ranks)) {
        clocks_begin(process);
        clear(roll);
    } else {
        recorder->note("The nodes' clocks are not corrected, since not every rank was seen to record here.");
    }
}

#define STARTER(name)                                                                                        \
    static int wrap_##name WORD_PARAMETERS                                                                   \
    {                                                                                                        \
        struct roll roll;                                                                                    \
        struct call call = ENTER(name, ROLE_OTHER);                                                          \
        sign(&roll);                                                                                         \
        int result = WITH_WORDS(PMPI_##name);                                                                \
        if (result == MPI_SUCCESS)                                                                           \
            join(&roll);                                                                                     \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

STARTER(Init)
STARTER(Init_thread)
WRAP(Finalize, ROLE_OTHER, (void), (), (void)0)
