/* Prints the OpenMP settings and the placement that each thread sees, in a region that has been called
 * many times. */
#include <sched.h>

#include "tests/cases/case.h"

static struct {
    int team, max_threads, dynamic, bind, place, partition, cpu, cpus;
} views[MAX_TEAM];

static void record_view(void)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    views[omp_get_thread_num()] = (typeof(views[0])){
        omp_get_num_threads(), omp_get_max_threads(),          omp_get_dynamic(), omp_get_proc_bind(),
        omp_get_place_num(),   omp_get_partition_num_places(), sched_getcpu(),    CPU_COUNT(&mask)};
}

static void call(bool full)
{
    int seen[MAX_TEAM] = {0}, team = 0;
#pragma omp parallel
    {
        count(&seen[omp_get_thread_num()]);
#pragma omp master
        team = omp_get_num_threads();
        if (full)
            record_view();
    }
    CHECK(team <= omp_get_max_threads() && check_and_clear(seen, team, 1));
}

/* "user_settings cpus" adds where each thread ran. "user_settings N" calls omp_set_num_threads half way. */
int main(int argc, char **argv)
{
    int later_team = argc > 1 ? atoi(argv[1]) : 0;
    make_calls(call);
    if (later_team) {
        omp_set_num_threads(later_team);
        make_calls(call);
    }
    for (int i = 0; i < (omp_get_dynamic() ? 1 : views[0].team); i++) {
        printf("thread %d: max %d, dynamic %d, bind %d, place %d of %d", i, views[i].max_threads,
               views[i].dynamic, views[i].bind, views[i].place, views[i].partition);
        if (argc > 1 && !later_team)
            printf(", on CPU %d of %d", views[i].cpu, views[i].cpus);
        putchar('\n');
    }
}
