/* Wraps the start and the end of MPI. The wrappers send messages of their own only if every rank has them,
 * since another rank would not answer, or would take a message for its program's. To find out, each rank
 * registers in a roster in the run directory. */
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

struct roster {
    struct regul_launcher launch;
    char folder[PATH_MAX], own[PATH_MAX], verdict[PATH_MAX];
    bool registered;
};

/* A rank that finds itself registered already shares the roster with another launch, so that a count would
 * prove nothing. */
static void register_rank(struct roster *roster)
{
    regul_launcher_read(&roster->launch);
    roster->registered = false;
    if (roster->launch.size == 1 ||
        !regul_run_path(roster->folder, "%s/mpi/%s-%d", recorder->folder, roster->launch.key,
                        roster->launch.size) ||
        !regul_run_path(roster->own, "%s/%d", roster->folder, roster->launch.rank) ||
        !regul_run_path(roster->verdict, "%s/" VERDICT, roster->folder) ||
        regul_make_parents(roster->own, 0777) < 0)
        return;
    int fd = open(roster->own, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    roster->registered = fd >= 0;
    if (fd >= 0)
        close(fd);
    else if (symlink("some", roster->verdict) < 0)
        return; /* there is one already */
}

/* Ranks may see different files, so the first to count decides for all. A link is made whole or not at all,
 * on a network file system too. */
static bool all_registered(const struct roster *roster, int ranks)
{
    char verdict[8] = "";
    if (!roster->registered || ranks != roster->launch.size)
        return false;
    if (readlink(roster->verdict, verdict, sizeof verdict - 1) > 0)
        return strcmp(verdict, "all") == 0;
    bool all = regul_count_entries(roster->folder, VERDICT) == ranks;
    if (symlink(all ? "all" : "some", roster->verdict) == 0)
        return all;
    return readlink(roster->verdict, verdict, sizeof verdict - 1) > 0 && strcmp(verdict, "all") == 0;
}

/* Call it once every rank has read the decision. If the launcher names no job, its next launch has the same
 * roster. */
static void clear(const struct roster *roster)
{
    if (roster->launch.rank == 0)
        unlink(roster->verdict);
    PMPI_Barrier(MPI_COMM_WORLD);
    unlink(roster->own);
}

static void join(const struct roster *roster)
{
    static struct live_process unrecorded; /* a rank without room to record still has to answer the others */
    struct live_process *process = recorder->process();
    process = process ? process : &unrecorded;
    PMPI_Comm_rank(MPI_COMM_WORLD, &process->rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &process->ranks);
    process->mpi = true;
    if (process->ranks == 1) {
        process->world = process->pid;
    } else if (all_registered(roster, process->ranks)) {
        clocks_begin(process);
        clear(roster);
    } else {
        recorder->note("The nodes' clocks are not corrected, since not every rank was seen to record here.");
    }
}

#define STARTER(name)                                                                                        \
    DECLARE_NEXT(name)                                                                                       \
    static int wrap_##name WORD_PARAMETERS                                                                   \
    {                                                                                                        \
        struct roster roster;                                                                                \
        struct mpi_call call = ENTER(name, ROLE_OTHER);                                                      \
        register_rank(&roster);                                                                              \
        int result = WITH_WORDS(NEXT(name));                                                                 \
        if (result == MPI_SUCCESS)                                                                           \
            join(&roster);                                                                                   \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

STARTER(Init)
STARTER(Init_thread)
WRAP(Finalize, ROLE_OTHER, (void), (), (void)0)
