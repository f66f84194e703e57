/* The queries about settings, places and devices give the same answer in each thread as outside the
 * region, also after the program has changed the settings. */
#include <string.h>

#include "tests/cases/case.h"

struct answers {
    int values[32], cpus[MAX_TEAM], places[MAX_TEAM];
    char format[64];
};

static struct answers ask(void)
{
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    struct answers answers = {.values = {kind,
                                         chunk,
                                         omp_get_max_threads(),
                                         omp_get_num_procs(),
                                         omp_get_dynamic(),
                                         omp_get_thread_limit(),
                                         omp_get_max_active_levels(),
                                         omp_get_supported_active_levels(),
                                         omp_get_cancellation(),
                                         omp_get_proc_bind(),
                                         omp_get_num_places(),
                                         omp_get_place_num(),
                                         omp_get_place_num_procs(0),
                                         omp_get_partition_num_places(),
                                         omp_get_default_device(),
                                         omp_get_num_devices(),
                                         omp_get_device_num(),
                                         omp_get_initial_device(),
                                         omp_get_num_teams(),
                                         omp_get_team_num(),
                                         omp_get_max_teams(),
                                         omp_get_teams_thread_limit(),
                                         omp_get_max_task_priority(),
                                         (int)omp_get_default_allocator(),
                                         omp_get_wtick() > 0,
                                         omp_get_wtime() > 0}};
    if (omp_get_place_num_procs(0) <= MAX_TEAM && omp_get_partition_num_places() <= MAX_TEAM) {
        omp_get_place_proc_ids(0, answers.cpus);
        omp_get_partition_place_nums(answers.places);
    }
    omp_get_affinity_format(answers.format, sizeof answers.format);
    return answers;
}

static struct answers expected;

static void call(bool full)
{
    static int turn;
    if (full) {
        omp_set_schedule(omp_sched_guided, ++turn);
        omp_set_max_active_levels(turn);
        omp_set_default_device(turn);
        expected = ask();
    }
#pragma omp parallel
    if (full) {
        struct answers mine = ask();
        CHECK(memcmp(&mine, &expected, sizeof mine) == 0);
    }
}

int main(void)
{
    int procs = omp_get_num_procs();
    make_calls(call);
    CHECK(expected.values[3] == procs);
    puts("ok");
}
