#include <math.h>

#include "libregul/base/util.h"
#include "report/analysis/findings.h"

struct spread {
    double sum_ns, most_ns, count;
};

static void include(struct spread *spread, double useful_ns)
{
    spread->sum_ns += useful_ns;
    spread->most_ns = fmax(spread->most_ns, useful_ns);
    spread->count++;
}

static double thread_sum(const struct cube *cube, uint32_t thread, int first_metric, int last_metric)
{
    double sum = 0;
    for (uint32_t node = 0; node < cube->nodes.count; node++)
        for (int metric = first_metric; metric <= last_metric; metric++)
            sum += (double)cube_get(cube, node, metric, thread);
    return sum;
}

static json_t *describe(const struct spread *spread, double run_ns)
{
    double balance = spread->sum_ns / spread->count / spread->most_ns;
    double communication = fmin(spread->most_ns / run_ns, 1);
    return json_pack("{sf sf sf}", "parallel", balance * communication, "load_balance", balance,
                     "communication", communication);
}

/* Without MPI, processes need not run at the same time, so the one with the most work stands for the run. */
static const struct cube_process *main_process(const struct cube *cube)
{
    const struct cube_process *best = NULL;
    double most_ns = -1;
    for (size_t i = 0; i < cube->processes.count; i++) {
        const struct cube_process *process = &cube->processes.at[i];
        if (process->mpi)
            return NULL;
        double work_ns = 0;
        for (uint32_t number = 0; number < process->thread_count; number++)
            work_ns += thread_sum(cube, process->first_thread + number, METRIC_WORK, METRIC_WORK);
        best = work_ns > most_ns ? process : best;
        most_ns = fmax(most_ns, work_ns);
    }
    return best;
}

json_t *findings_efficiency(const struct cube *cube)
{
    const struct cube_process *alone = main_process(cube);
    struct spread threads = {0}, ranks = {0};
    int64_t began_ns = INT64_MAX, ended_ns = 0;
    for (size_t i = 0; i < cube->processes.count; i++) {
        const struct cube_process *process = &cube->processes.at[i];
        if (alone ? process != alone : !process->mpi)
            continue;
        began_ns = MIN(began_ns, process->began_ns);
        ended_ns = MAX(ended_ns, process->ended_ns);
        for (uint32_t number = 0; number < process->thread_count; number++)
            include(&threads, thread_sum(cube, process->first_thread + number, METRIC_WORK, METRIC_WORK));
        include(&ranks, thread_sum(cube, process->first_thread, 0, METRIC_TIMES - 1) -
                            thread_sum(cube, process->first_thread, METRIC_FIRST_MPI_WAIT, METRIC_MPI));
    }
    if (threads.most_ns <= 0 || ended_ns <= began_ns)
        return json_null();
    json_t *whole = describe(&threads, (double)(ended_ns - began_ns));
    bool hybrid = !alone && threads.count > ranks.count && ranks.most_ns > 0;
    json_object_set_new(whole, "mpi", hybrid ? describe(&ranks, (double)(ended_ns - began_ns)) : json_null());
    return whole;
}
