#include <string.h>

#include "daemon/answer.h"
#include "daemon/sched/programs.h"

#define MOST_REGIONS_SHOWN 1024
#define MOST_UNSTARTED_SHOWN 200
#define MOST_COMMAND_BYTES 512

static void letter_cpus(char letters[static CPUMAP_MAX])
{
    memset(letters, '.', board.map.count);
    for (int i = 0; i < board.program_count; i++)
        for (int cpu = 0; cpu < board.map.count; cpu++)
            if (CPU_ISSET(cpu, &board.programs[i]->cpus))
                letters[cpu] = 'P';
    for (int i = 0; i < board.job_count; i++)
        if (board.jobs[i]->running && board.jobs[i]->cpu >= 0)
            letters[board.jobs[i]->cpu] = 'j';
    int other = board.config.count_other_load ? board.other_cores : 0;
    for (int cpu = board.map.count - 1; cpu >= 0; cpu--)
        if (letters[cpu] == '.' && other-- > 0)
            letters[cpu] = 'o';
}

/* Of another user's program it shows no more than ps would, and its cores. */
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
                                          .serial = claim->serial,
                                          .memory_bound = claim->memory_bound,
                                          .doubted = programs_believed_claim(program).wanted_cores <
                                                     claim->wanted_cores};
    exchange_add(exchange, &regul_program_layout, &status);
    int64_t scope = exchange_scope(exchange);
    if (scope != EVERYBODY && scope != status.uid)
        return;
    for (int i = 0; i<program->region_count && * regions_left> 0; i++, --*regions_left) {
        struct regul_link_region region = program->regions[i].figures;
        region.object = program->regions[i].object;
        exchange_add(exchange, &regul_region_layout, &region);
    }
}

static void add_board(struct exchange *exchange)
{
    int64_t scope = exchange_scope(exchange);
    char letters[CPUMAP_MAX];
    struct regul_machine_status machine = {.system = board.system,
                                           .dry_run = board.config.dry_run,
                                           .drained = store_is_drained(scope),
                                           .cores = board_cores(),
                                           .unstarted_jobs =
                                               store_count(scope, REGUL_JOB_WAITING, REGUL_JOB_QUEUED),
                                           .cpus = {letters, board.map.count}};
    board_lock();
    letter_cpus(letters);
    machine.capacity = board.capacity;
    machine.lent_cores = board.lent_cores;
    machine.other_load = (float)board.other_load;
    machine.lent_ns = board.lent_ns;
    machine.recovered_ns = board.recovered_ns;
    exchange_add(exchange, &regul_machine_layout, &machine);
    int regions_left = MOST_REGIONS_SHOWN;
    for (int i = 0; i < board.program_count; i++)
        add_program(exchange, board.programs[i], &regions_left);
    board_unlock();
}

static void add_jobs(struct exchange *exchange, enum regul_job_state state, int most)
{
    sqlite3_stmt *rows = store_list_state(exchange_scope(exchange), state);
    for (struct regul_job job; most > 0 && store_row(rows, &job); most--) {
        char command[MOST_COMMAND_BYTES] = {0};
        memcpy(command, job.command.data, MIN(job.command.size, sizeof command - 1));
        job.command = (struct regul_bytes){command, MIN(job.command.size, sizeof command)};
        job.after.size = 0;
        job.folder = "";
        exchange_add_job(exchange, &job);
    }
}

enum progress answer_status(struct exchange *exchange)
{
    add_board(exchange);
    add_jobs(exchange, REGUL_JOB_STARTED, MAX_STARTED_JOBS);
    add_jobs(exchange, REGUL_JOB_QUEUED, MOST_UNSTARTED_SHOWN);
    add_jobs(exchange, REGUL_JOB_WAITING, MOST_UNSTARTED_SHOWN);
    return exchange_done(exchange, &(struct regul_done){0});
}
