#include "daemon/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/clients.h"
#include "daemon/queue/store.h"
#include "daemon/sched/state.h"

static void introduce(FILE *stream, const char *name, const char *type, const char *help)
{
    fprintf(stream, "# HELP regul_%s %s\n# TYPE regul_%s %s\n", name, help, name, type);
}

static void put(FILE *stream, const char *name, const char *type, double value, const char *help)
{
    introduce(stream, name, type, help);
    fprintf(stream, "regul_%s %.15g\n", name, value);
}

/* A name on the board is already free of control characters. */
static void put_programs(FILE *stream)
{
    introduce(stream, "program_cores", "gauge", "Cores that each regulated program occupies.");
    for (int i = 0; i < board.program_count; i++) {
        const struct program *program = board.programs[i];
        if (!program->claim.cores || !program->pid)
            continue;
        fprintf(stream, "regul_program_cores{pid=\"%d\",name=\"", (int)program->pid);
        for (const char *at = program->name; *at; at++)
            fprintf(stream, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
        fprintf(stream, "\"} %d\n", program->claim.cores);
    }
}

static void put_board(FILE *stream)
{
    int running = 0;
    for (int i = 0; i < board.job_count; i++)
        running += board.jobs[i]->running;
    put(stream, "cores", "gauge", board_cores(), "Cores that the daemon shares out.");
    put(stream, "other_load_cores", "gauge", board.other_load, "Load that regul does not manage.");
    put(stream, "lent_cores", "gauge", board.lent_cores, "Cores that programs lend now.");
    put(stream, "programs", "gauge", board.program_count, "Regulated programs.");
    put(stream, "running_jobs", "gauge", running, "Started jobs that are not stopped.");
    put(stream, "lent_core_seconds_total", "counter", (double)board.lent_ns / REGUL_SECOND,
        "Core time that programs have lent.");
    put(stream, "recovered_core_seconds_total", "counter", (double)board.recovered_ns / REGUL_SECOND,
        "Lent core time that jobs have used.");
    put(stream, "job_stops_total", "counter", (double)board.stops, "Times that a job was stopped.");
    put(stream, "job_continues_total", "counter", (double)board.continues, "Times that a job got a core.");
    put(stream, "heavy_verdicts_total", "counter", (double)board.heavy_verdicts,
        "Times that a job was judged heavy on memory.");
    put(stream, "refused_connections_total", "counter", (double)(board.refused_programs + clients_refused()),
        "Connections that were malformed or beyond a limit.");
    introduce(stream, "user_cores", "gauge", "Cores of each user's programs and jobs.");
    for (int i = 0; i < board.user_count; i++)
        fprintf(stream, "regul_user_cores{uid=\"%u\"} %d\n", (unsigned)board.users[i]->uid,
                board.users[i]->cores);
    put_programs(stream);
}

static int replace_file(const char *path, const char *text, size_t size)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* for a short write */
    bool done = write(fd, text, size) == (ssize_t)size && fchmod(fd, 0644) == 0 && rename(draft, path) == 0;
    int error = done ? 0 : -errno;
    close(fd);
    if (error)
        unlink(draft);
    return error;
}

int metrics_write(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return -errno;
    introduce(stream, "jobs", "gauge", "Jobs that the queue holds, by state.");
    for (int state = 0; state < REGUL_JOB_STATES; state++)
        fprintf(stream, "regul_jobs{state=\"%s\"} %lld\n", regul_job_state_name(state),
                (long long)store_count(EVERYBODY, state, state));
    board_lock();
    put_board(stream);
    board_unlock();
    int error = fclose(stream) == 0 ? replace_file(path, text, size) : -ENOMEM;
    free(text);
    return error;
}
