#include "daemon/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/clients.h"
#include "daemon/queue/store.h"
#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/load.h"
#include "daemon/sched/programs.h"
#include "daemon/sched/scheduler.h"

static void put_header(FILE *stream, const char *name, const char *type, const char *help)
{
    fprintf(stream, "# HELP regul_%s %s\n# TYPE regul_%s %s\n", name, help, name, type);
}

static void put(FILE *stream, const char *name, const char *type, double value, const char *help)
{
    put_header(stream, name, type, help);
    fprintf(stream, "regul_%s %.15g\n", name, value);
}

/* Names need no further escaping: programs.c has replaced their control characters. */
static void put_programs(FILE *stream)
{
    put_header(stream, "program_cores", "gauge", "Cores that each regulated program occupies.");
    for (int i = 0; i < program_table.count; i++) {
        const struct program *program = program_table.items[i];
        if (!program->claim.full_cores || !program->pid)
            continue;
        fprintf(stream, "regul_program_cores{pid=\"%d\",name=\"", (int)program->pid);
        for (const char *at = program->name; *at; at++)
            fprintf(stream, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
        fprintf(stream, "\"} %d\n", program->claim.cores);
    }
}

static void put_scheduler_state(FILE *stream)
{
    int running = 0;
    for (int i = 0; i < job_table.count; i++)
        running += job_table.items[i]->running;
    put(stream, "cores", "gauge", config_cores(), "Cores that the daemon shares out.");
    put(stream, "other_load_cores", "gauge", other_load.cores, "Load that regul does not manage.");
    put(stream, "lent_cores", "gauge", core_totals.lent_cores, "Cores that programs lend now.");
    put(stream, "programs", "gauge", program_table.count, "Regulated programs.");
    put(stream, "running_jobs", "gauge", running, "Started jobs that are not stopped.");
    put(stream, "lent_core_seconds_total", "counter", (double)core_totals.lent_ns / REGUL_SECOND,
        "Core time that programs have lent.");
    put(stream, "recovered_core_seconds_total", "counter", (double)core_totals.recovered_ns / REGUL_SECOND,
        "Lent core time that jobs have used.");
    put(stream, "job_stops_total", "counter", (double)job_table.stops, "Times that a job was stopped.");
    put(stream, "job_continues_total", "counter", (double)job_table.continues,
        "Times that a job got a core.");
    put(stream, "heavy_verdicts_total", "counter", (double)job_table.heavy_verdicts,
        "Times that a job was judged heavy on memory.");
    put(stream, "refused_connections_total", "counter", (double)(program_table.refused + clients_refused),
        "Connections that were malformed or beyond a limit.");
    put_header(stream, "user_cores", "gauge", "Cores of each user's programs and jobs.");
    for (int i = 0; i < user_table.count; i++)
        fprintf(stream, "regul_user_cores{uid=\"%u\"} %d\n", (unsigned)user_table.items[i]->uid,
                user_table.items[i]->cores);
    put_programs(stream);
}

static int replace_file(const char *path, const char *text, size_t size)
{
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* for a short write */
    bool done =
        write(fd, text, size) == (ssize_t)size && fchmod(fd, 0644) == 0 && rename(temporary, path) == 0;
    int error = done ? 0 : -errno;
    close(fd);
    if (error)
        unlink(temporary);
    return error;
}

int metrics_write(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return -errno;
    put_header(stream, "jobs", "gauge", "Jobs that the queue holds, by state.");
    for (int state = 0; state < REGUL_JOB_STATES; state++)
        fprintf(stream, "regul_jobs{state=\"%s\"} %lld\n", regul_job_state_name(state),
                (long long)store_count(EVERYBODY, state, state));
    state_lock();
    put_scheduler_state(stream);
    state_unlock();
    int error = fclose(stream) == 0 ? replace_file(path, text, size) : -ENOMEM;
    free(text);
    return error;
}
