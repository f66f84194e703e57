#include "ompt_tool/mpi/clocks.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "ompt_tool/mpi/wrap.h"

#define ROUND_TRIPS 30

/* Processes read one clock if they share a kernel and a time namespace. */
struct clock_group {
    char boot[40];
    uint64_t namespace;
};

static struct {
    MPI_Comm alike, leaders; /* the ranks with this clock, and the first of each such group */
    struct live_process *process;
} state;

static struct clock_group own_clock_group(void)
{
    struct clock_group own = {0};
    struct stat status;
    if (regul_read_file("/proc/sys/kernel/random/boot_id", own.boot, sizeof own.boot) <= 0)
        gethostname(own.boot, sizeof own.boot - 1);
    if (stat("/proc/self/ns/time", &status) == 0)
        own.namespace = status.st_ino;
    return own;
}

static void answer(int leader)
{
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        PMPI_Recv(NULL, 0, MPI_BYTE, leader, 0, state.leaders, MPI_STATUS_IGNORE);
        int64_t now_ns = regul_now_ns();
        PMPI_Send(&now_ns, 1, MPI_INT64_T, leader, 0, state.leaders);
    }
}

/* Rank 0 read its clock at some moment of the trip, so the shortest round trip is the most accurate. */
static struct live_clock ask(void)
{
    struct live_clock best = {.error_ns = INT64_MAX};
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        int64_t before_ns = regul_now_ns(), theirs_ns;
        PMPI_Send(NULL, 0, MPI_BYTE, 0, 0, state.leaders);
        PMPI_Recv(&theirs_ns, 1, MPI_INT64_T, 0, 0, state.leaders, MPI_STATUS_IGNORE);
        int64_t half_ns = (regul_now_ns() - before_ns) / 2, middle_ns = before_ns + half_ns;
        if (half_ns < best.error_ns)
            best = (struct live_clock){middle_ns, theirs_ns - middle_ns, half_ns};
    }
    return best;
}

static void measure(void)
{
    struct live_clock clock = {.at_ns = regul_now_ns()};
    if (state.leaders != MPI_COMM_NULL) {
        int rank, size;
        PMPI_Comm_rank(state.leaders, &rank);
        PMPI_Comm_size(state.leaders, &size);
        for (int leader = 1; rank == 0 && leader < size; leader++)
            answer(leader);
        if (rank)
            clock = ask();
    }
    PMPI_Bcast(&clock, sizeof clock / sizeof(int64_t), MPI_INT64_T, 0, state.alike);
    state.process->clocks[state.process->clock_count] = clock;
    state.process->clock_count++;
}

/* MPI_Finalize first runs the program's own attribute callbacks, which may still communicate, and then this.
 */
static int finalize(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    measure();
    PMPI_Comm_free(&state.alike);
    if (state.leaders != MPI_COMM_NULL)
        PMPI_Comm_free(&state.leaders);
    return MPI_SUCCESS;
}

static void form_groups(const struct clock_group *own)
{
    MPI_Comm node;
    int rank, key;
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_split(node, (int)(own->namespace & INT_MAX), 0, &state.alike);
    PMPI_Comm_free(&node);
    PMPI_Comm_rank(state.alike, &rank);
    PMPI_Comm_split(MPI_COMM_WORLD, rank ? MPI_UNDEFINED : 0, 0, &state.leaders);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

void clocks_begin(struct live_process *process)
{
    struct clock_group own = own_clock_group();
    struct {
        struct clock_group clock_group;
        int64_t epoch_ns, world;
    } first = {own, regul_clock_ns(CLOCK_REALTIME) - regul_now_ns(),
               regul_clock_ns(CLOCK_REALTIME) & WORLD_MASK};
    PMPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    process->epoch_ns = first.epoch_ns;
    process->world = first.world;
    int differs = memcmp(&own, &first.clock_group, sizeof own) != 0;
    PMPI_Allreduce(MPI_IN_PLACE, &differs, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (differs) {
        state.process = process;
        form_groups(&own);
        measure();
    }
}
