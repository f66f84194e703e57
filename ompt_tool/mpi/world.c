/* Wraps the start and the end of MPI. The wrappers send messages of their own only if every rank has them,
 * since another rank would not answer, or would take a message for its program's. To find out, each rank
 * registers in a roster in the run directory. */
#include "ompt_tool/mpi/world.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "ompt_tool/mpi/clocks.h"
#include "ompt_tool/mpi/sessions.h"

#define VERDICT ".verdict"

struct roster {
    struct regul_launcher launch;
    char folder[PATH_MAX], own[PATH_MAX], verdict[PATH_MAX];
    bool registered;
};

static atomic_bool has_comm_world; /* from MPI_Init to the end of MPI_Finalize */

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
    has_comm_world = true;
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
        int result = WITH_WORDS(next_##name);                                                                \
        if (result == MPI_SUCCESS)                                                                           \
            join(&roster);                                                                                   \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

STARTER(Init)
STARTER(Init_thread)
WRAP_WORDS(Finalize, ROLE_OTHER, has_comm_world = false)

static bool translate(MPI_Group group, int size, MPI_Group world, int32_t *members)
{
    int likeness, *ranks = world == MPI_GROUP_NULL ? NULL : calloc(size + 1, sizeof *ranks);
    if (!ranks)
        return false;
    PMPI_Group_compare(group, world, &likeness);
    for (int rank = 0; rank < size; rank++)
        members[rank] = ranks[rank] = rank;
    if (size && likeness != MPI_IDENT) /* a translation may take the square of the size */
        PMPI_Group_translate_ranks(group, size, ranks, world, members);
    free(ranks);
    for (int rank = 0; rank < size; rank++)
        if (members[rank] == MPI_UNDEFINED)
            return false;
    return true;
}

bool world_list_members(MPI_Group group, int size, int32_t *members)
{
    bool listed;
    if (has_comm_world) {
        MPI_Group world;
        PMPI_Comm_group(MPI_COMM_WORLD, &world);
        listed = translate(group, size, world, members);
        PMPI_Group_free(&world);
    } else {
        MPI_Group world = sessions_acquire_world();
        if (world == MPI_GROUP_NULL)
            recorder->note(
                "The trace lacks MPI's messages, since regul did not see the call that started MPI.");
        listed = translate(group, size, world, members);
        sessions_release_world();
    }
    return listed;
}
