#include "report/trace/analysers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"
#include "report/run/heap.h"

/* Open MPI's handles are addresses. MPICH's are these numbers, which the MPICH ABI fixes. */
#define MPICH_COMM_WORLD 0x44000000
#define MPICH_BYTE 0x4c00010d

static const char *const open_mpi[] = {"libmpi.so.40", NULL};
static const char *const mpich[] = {"libmpich.so.12", "libmpi.so.12",    "libmpi_gnu.so",
                                    "libmpi_cray.so", "libmpi_intel.so", NULL};

/* A batch script has SLURM_PROCID too, but only a step of srun has SLURM_STEP_NUM_TASKS. */
static const struct launcher {
    const char *rank, *size;
    const char *const *libraries;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi},
    {"PMI_RANK", "PMI_SIZE", mpich},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", open_mpi},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL},
};

static struct {
    uintptr_t world, byte;
    int (*allgather)(const void *, int, uintptr_t, void *, int, uintptr_t, uintptr_t);
    int (*finalize)(void);
} mpi;

static bool read_number(const char *variable, int64_t *number)
{
    const char *text = getenv(variable);
    return text && regul_parse_whole(text, 0, INT_MAX, number);
}

static bool start_mpi(const char *const *libraries, struct analysers *analysers)
{
    void *library = NULL;
    while (libraries && *libraries && !library)
        library = dlopen(*libraries++, RTLD_NOW | RTLD_GLOBAL); /* its plug-ins need its symbols */
    if (!library)
        return false;
    int (*init)(int *, char ***) = dlsym(library, "MPI_Init");
    int (*rank)(uintptr_t, int *) = dlsym(library, "MPI_Comm_rank");
    int (*size)(uintptr_t, int *) = dlsym(library, "MPI_Comm_size");
    uintptr_t world = (uintptr_t)dlsym(library, "ompi_mpi_comm_world");
    mpi.world = world ? world : MPICH_COMM_WORLD;
    mpi.byte = world ? (uintptr_t)dlsym(library, "ompi_mpi_byte") : MPICH_BYTE;
    mpi.allgather = dlsym(library, "MPI_Allgather");
    mpi.finalize = dlsym(library, "MPI_Finalize");
    if (!init || !rank || !size || !mpi.allgather || !mpi.finalize || init(NULL, NULL) != 0)
        return false;
    rank(mpi.world, &analysers->self);
    size(mpi.world, &analysers->count);
    if (analysers->count == 1) /* the library does not support this launcher */
        mpi.finalize();
    return analysers->count > 1;
}

bool analysers_join(struct analysers *analysers)
{
    *analysers = (struct analysers){.count = 1};
    for (const struct launcher *launcher = launchers; launcher < launchers + REGUL_COUNT(launchers);
         launcher++) {
        int64_t rank, size;
        if (!read_number(launcher->rank, &rank) || !read_number(launcher->size, &size))
            continue;
        if (size < 2 || start_mpi(launcher->libraries, analysers))
            return true;
        if (rank == 0)
            regul_message("found no MPI library for this launcher, so one process does all the analysis.");
        return rank == 0;
    }
    return true;
}

void *analysers_gather(const struct analysers *analysers, const void *item, size_t size)
{
    void *items = heap_alloc(analysers->count, size);
    if (analysers->count == 1)
        memcpy(items, item, size);
    else /* a failure ends the job inside MPI */
        mpi.allgather(item, (int)size, mpi.byte, items, (int)size, mpi.byte, mpi.world);
    return items;
}

void analysers_broadcast(const struct analysers *analysers, void *item, size_t size)
{
    void *items = analysers_gather(analysers, item, size);
    memcpy(item, items, size);
    free(items);
}

bool analysers_agree(const struct analysers *analysers, bool yes)
{
    bool *answers = analysers_gather(analysers, &yes, sizeof yes);
    for (int i = 0; i < analysers->count; i++)
        yes &= answers[i];
    free(answers);
    return yes;
}

void analysers_leave(struct analysers *analysers)
{
    if (analysers->count > 1)
        mpi.finalize();
    *analysers = (struct analysers){.count = 1};
}
