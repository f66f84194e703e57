/* task_wait taskwait|taskgroup: thread 0 runs one task of 100 ms while it waits, and then waits 200 ms more
 * for a task that thread 1 runs. */
#include <omp.h>
#include <stdatomic.h>
#include <string.h>

static atomic_bool long_task_began;

static void work(double seconds)
{
    for (double until = omp_get_wtime() + seconds; omp_get_wtime() < until;)
        continue;
}

static void make_tasks(void)
{
#pragma omp task
    {
        long_task_began = 1;
        work(0.3);
    }
    while (!long_task_began)
        continue;
#pragma omp task
    work(0.1);
}

int main(int argc, char **argv)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    if (argc > 1 && strcmp(argv[1], "taskgroup") == 0) {
#pragma omp taskgroup
        make_tasks();
    } else {
        make_tasks();
#pragma omp taskwait
    }
}
