/* Rank 0 stays in one region while the other ranks compute, then wait for it, and then compute again. In each
 * stage it waits until its threads have the CPUs that they should, and prints those. With "die", the others
 * are killed in place of waiting. The stage is in the file that the first argument names. */
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

#define MOST_THREADS 256

static _Atomic pid_t threads[MOST_THREADS];

/* regul hides its masks from sched_getaffinity. */
static unsigned long long real_cpus(void)
{
    unsigned long long all = 0;
    for (int i = 0; i < omp_get_num_threads(); i++) {
        char path[64], line[256];
        snprintf(path, sizeof path, "/proc/self/task/%d/status", threads[i]);
        FILE *status = fopen(path, "r");
        CHECK(status);
        while (fgets(line, sizeof line, status))
            if (strncmp(line, "Cpus_allowed:", 13) == 0)
                all |= strtoull(strrchr(line, ',') ? strrchr(line, ',') + 1 : line + 13, NULL, 16);
        fclose(status);
    }
    return all;
}

static void await_cpus(int count)
{
    while (__builtin_popcountll(real_cpus()) != count)
        usleep(1000);
    printf("%llx\n", real_cpus());
    fflush(stdout);
}

static void await_stage(const atomic_int *stage, int value)
{
    while (*stage < value)
        usleep(1000);
}

static void lead(atomic_int *stage, int ranks, bool others_die)
{
    int cpus = omp_get_num_procs();
#pragma omp parallel
    {
        threads[omp_get_thread_num()] = gettid();
#pragma omp barrier
#pragma omp master
        {
            await_cpus(cpus / ranks);
            *stage = 1;
            await_cpus(cpus);
            for (int rank = 1; rank < ranks && !others_die; rank++)
                MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
            if (!others_die)
                await_cpus(cpus / ranks);
            *stage = 2;
        }
    }
}

int main(int argc, char **argv)
{
    int rank, ranks, provided, fd = argc > 1 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    bool die = argc > 2;
    CHECK(fd >= 0 && ftruncate(fd, sizeof(int)) == 0);
    atomic_int *stage = mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) {
        lead(stage, ranks, die);
    } else {
        await_stage(stage, 1);
        if (die)
            raise(SIGKILL);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        await_stage(stage, 2);
    }
    if (die)
        _exit(0);
    MPI_Finalize();
}
