#include <string.h>

#include "daemon/handlers.h"
#include "daemon/sched/config.h"
#include "daemon/sched/cpumap.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/load.h"
#include "daemon/sched/programs.h"
#include "daemon/sched/scheduler.h"

#define MAX_REGIONS_SHOWN 1024
#define MAX_UNSTARTED_SHOWN 200
#define MAX_COMMAND_BYTES 512

/* Writes a letter for each CPU: 'P' for a program, 'j' for a job, 'o' for other load, and '.' if idle. */
static void draw_cpu_map(char letters[static CPUMAP_MAX])
{
    memset(letters, '.', host_cpus.count);
    for (int i = 0; i < program_table.count; i++)
        for (int cpu = 0; cpu < host_cpus.count; cpu++)
            if (CPU_ISSET(cpu, &program_table.items[i]->cpus))
                letters[cpu] = 'P';
    for (int i = 0; i < job_table.count; i++)
        if (job_table.items[i]->running && !job_table.items[i]->asleep && job_table.items[i]->cpu >= 0)
            letters[job_table.items[i]->cpu] = 'j';
    int other = config.count_other_load ? other_load.whole_cores : 0;
    for (int cpu = host_cpus.count - 1; cpu >= 0; cpu--)
        if (letters[cpu] == '.' && other-- > 0)
            letters[cpu] = 'o';
}

/* Leaves out the regions of another user's program, because they hold file names. */
static void add_program(struct exchange *exchange, const struct program *program, int *regions_left)
{
    const struct regul_claim *claim = &program->claim;
    struct regul_program_status status = {.pid = program->pid,
                                          .uid = program->user->uid,
                                          .name = program->name,
                                          .cores = claim->cores,
                                          .wanted_cores = claim->wanted_cores,
                                          .full_cores = claim->full_cores,
                                          .granted_cores = program->offer.granted_cores,
                                          .speedup = claim->speedup,
                                          .predicted = claim->predicted,
                                          .serial = claim->serial,
                                          .memory_bound = claim->memory_bound,
                                          .doubted = programs_checked_claim(program).wanted_cores <
                                                     claim->wanted_cores};
    exchange_add(exchange, &regul_program_layout, &status);
    int64_t visible_uid = exchange_visible_uid(exchange);
    if (visible_uid != EVERYBODY && visible_uid != status.uid)
        return;
    int count = MIN(program->region_count, *regions_left);
    *regions_left -= count;
    for (int i = 0; i < count; i++) {
        struct regul_link_region region = program->regions[i].figures;
        region.object = program->regions[i].object;
        exchange_add(exchange, &regul_region_layout, &region);
    }
}

static void add_machine_and_programs(struct exchange *exchange)
{
    int64_t visible_uid = exchange_visible_uid(exchange);
    char letters[CPUMAP_MAX];
    struct regul_machine_status machine = {.system = config.system,
                                           .dry_run = config.dry_run,
                                           .drained = store_is_drained(visible_uid),
                                           .cores = config_cores(),
                                           .unstarted_jobs =
                                               store_count(visible_uid, REGUL_JOB_WAITING, REGUL_JOB_QUEUED),
                                           .cpus = {letters, host_cpus.count}};
    state_lock();
    draw_cpu_map(letters);
    machine.capacity = core_totals.capacity;
    machine.lent_cores = core_totals.lent_cores;
    machine.other_load = (float)other_load.cores;
    machine.lent_ns = core_totals.lent_ns;
    machine.recovered_ns = core_totals.recovered_ns;
    exchange_add(exchange, &regul_machine_layout, &machine);
    int regions_left = MAX_REGIONS_SHOWN;
    for (int i = 0; i < program_table.count; i++)
        add_program(exchange, program_table.items[i], &regions_left);
    state_unlock();
}

static void add_jobs(struct exchange *exchange, enum regul_job_state state, int most)
{
    sqlite3_stmt *rows = store_list_state(exchange_visible_uid(exchange), state);
    for (struct regul_job job; most > 0 && store_next_row(rows, &job); most--) {
        char command[MAX_COMMAND_BYTES] = {0};
        memcpy(command, job.command.data, MIN(job.command.size, sizeof command - 1));
        job.command = (struct regul_bytes){command, MIN(job.command.size, sizeof command)};
        job.after.size = 0;
        job.folder = "";
        exchange_add_job(exchange, &job);
    }
}

enum progress handle_status(struct exchange *exchange)
{
    add_machine_and_programs(exchange);
    add_jobs(exchange, REGUL_JOB_STARTED, MAX_STARTED_JOBS);
    add_jobs(exchange, REGUL_JOB_QUEUED, MAX_UNSTARTED_SHOWN);
    add_jobs(exchange, REGUL_JOB_WAITING, MAX_UNSTARTED_SHOWN);
    return exchange_done(exchange, &(struct regul_done){0});
}
