/* The queries that regul answers itself in a carried share give the same answer there as outside the
 * region. */
#include <string.h>

#include "tests/cases/case.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct answers {
    int values[13];
};

static struct answers ask(void)
{
    return (struct answers){{omp_get_max_threads(), omp_get_num_procs(), omp_get_dynamic(), omp_get_nested(),
                             omp_get_max_active_levels(), omp_get_thread_limit(), omp_get_proc_bind(),
                             omp_get_default_device(), omp_get_team_num(), omp_get_num_teams(),
                             omp_get_cancellation(), omp_get_max_task_priority(), omp_get_num_places()}};
}

static void call(bool full)
{
    struct answers expected = full ? ask() : (struct answers){{0}};
#pragma omp parallel
    if (full) {
        struct answers mine = ask();
        CHECK(memcmp(&mine, &expected, sizeof mine) == 0);
    }
}

int main(void)
{
    return run_case(call);
}
