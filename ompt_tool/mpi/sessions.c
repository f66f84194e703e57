/* Starting a session is not collective, so these wrappers send no messages and measure no clocks. */
#include "ompt_tool/mpi/sessions.h"

#include <pthread.h>
#include <stdlib.h>

#include "libregul/base/hash.h"
#include "libregul/sys/launcher.h"
#include "ompt_tool/mpi/clocks.h"

static struct session {
    struct session *next;
    MPI_Session handle;
    MPI_Group world;
} * sessions;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct regul_launcher launch;

WRAP_WORDS(Group_from_session_pset, ROLE_OTHER, (void)0)

static void join(MPI_Group world)
{
    struct live_process *process = recorder->process();
    regul_launcher_read(&launch);
    if (!process || process->mpi)
        return;
    PMPI_Group_rank(world, &process->rank);
    PMPI_Group_size(world, &process->ranks);
    process->world =
        process->ranks == 1 ? (uint64_t)process->pid : regul_hash_string(launch.key) & WORLD_MASK;
    process->mpi = true;
}

static void was_opened(MPI_Session handle)
{
    struct session *session = malloc(sizeof *session);
    if (!session || NEXT(Group_from_session_pset)(handle, "mpi://WORLD", &session->world) != MPI_SUCCESS) {
        free(session);
        return;
    }
    pthread_mutex_lock(&lock);
    session->handle = handle;
    session->next = sessions;
    sessions = session;
    join(session->world);
    pthread_mutex_unlock(&lock);
}

static void forget(const MPI_Session *handle)
{
    pthread_mutex_lock(&lock);
    struct session **link = &sessions;
    while (*link && (!handle || (*link)->handle != *handle))
        link = &(*link)->next;
    struct session *session = *link;
    if (session) {
        *link = session->next;
        PMPI_Group_free(&session->world);
    }
    pthread_mutex_unlock(&lock);
    free(session);
}

WRAP_WORDS(Session_init, ROLE_OTHER, was_opened(*(MPI_Session *)c))
WRAP_WITH(Session_finalize, ROLE_OTHER, (MPI_Session * session), forget(session), (session), (void)0)

MPI_Group sessions_acquire_world(void)
{
    pthread_mutex_lock(&lock);
    if (sessions && launch.size > 1 && launch.node_size != launch.size)
        recorder->note("The nodes' clocks are not corrected, since the program did not call MPI_Init.");
    return sessions ? sessions->world : MPI_GROUP_NULL;
}

void sessions_release_world(void)
{
    pthread_mutex_unlock(&lock);
}
