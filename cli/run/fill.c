#include "cli/run/fill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/child.h"
#include "cli/shared/library.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/settings.h"
#include "libregul/ipc/sockets.h"
#include "libregul/ipc/spawn.h"
#include "libregul/ipc/supervision.h"
#include "libregul/sys/launcher.h"

/* The daemon's descriptors, as daemon/private.h expects them. */
enum {
    LISTENER = 3,
    FIRST_SUPERVISOR,
};

/* The supervisors are children of 'regul run', so that it can still wait for the jobs if the daemon dies. */
struct fill {
    char *const *commands;
    int count;
    char folder[REGUL_SOCKET_PATH_BYTES - sizeof REGUL_PROGRAM_SOCKET], socket[REGUL_SOCKET_PATH_BYTES];
    pid_t daemon;
    int lifeline_fd; /* a pipe to the daemon's standard input; the daemon exits when it is closed */
    struct {
        pid_t pid; /* 0 once it is reaped */
        int record_fd;
    } supervisors[FILL_MAX_JOBS];
};

static int open_listener(struct fill *fill)
{
    const char *places[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    int error = -ENAMETOOLONG;
    for (size_t i = 0; i < REGUL_COUNT(places); i++) {
        if (!places[i] || places[i][0] != '/' ||
            snprintf(fill->folder, sizeof fill->folder, "%s/regul-fill-XXXXXX", places[i]) >=
                (int)sizeof fill->folder)
            continue;
        if (mkdtemp(fill->folder)) {
            snprintf(fill->socket, sizeof fill->socket, "%s/%s", fill->folder, REGUL_PROGRAM_SOCKET);
            return regul_listen(fill->socket, SOCK_SEQPACKET, 0600);
        }
        error = -errno;
    }
    return error;
}

/* Writes NAME=LIST without libregul.so, which an outer 'regul run' may have added. Omits an empty list. */
static void write_without_library(FILE *stream, const char *variable)
{
    char prefix[32];
    const char *list = strchr(variable, '=') + 1;
    snprintf(prefix, sizeof prefix, "%.*s", (int)(list - variable), variable);
    if (library_write_others(stream, prefix, list))
        fputc('\0', stream);
}

static char *pack_environment(size_t *size)
{
    char *packed = NULL;
    FILE *stream = open_memstream(&packed, size);
    if (!stream)
        return NULL;
    for (char **variable = environ; *variable; variable++)
        if (strstr(*variable, "LD_PRELOAD=") == *variable ||
            strstr(*variable, "OMP_TOOL_LIBRARIES=") == *variable)
            write_without_library(stream, *variable);
        else
            fwrite(*variable, 1, strlen(*variable) + 1, stream);
    fclose(stream);
    return packed;
}

static int start_supervisor(struct fill *fill, struct regul_job_start *start, int output_fd, int *socket_fd)
{
    char *command;
    int length = asprintf(&command, "/bin/sh%c-c%c%s", 0, 0, fill->commands[fill->count]);
    if (length < 0)
        return -ENOMEM;
    start->command = (struct regul_bytes){command, length + 1};
    int record_fd = memfd_create("record", MFD_CLOEXEC);
    pid_t pid = record_fd < 0 ? -errno : regul_start_supervisor(start, output_fd, record_fd, -1, socket_fd);
    free(command);
    if (pid < 0) {
        close(record_fd);
        return pid;
    }
    fill->supervisors[fill->count].pid = pid;
    fill->supervisors[fill->count++].record_fd = record_fd;
    return 0;
}

/* Returns 0 for all cores. A rank's cores may be the other ranks' too, so it lends none before it has met
 * them. */
static long default_team(void)
{
    const char *threads = getenv("OMP_NUM_THREADS");
    return regul_launcher_has_ranks() ? 1 : threads ? MIN(strtol(threads, NULL, 10), REGUL_MAX_CORES) : 0;
}

static int start_daemon(struct fill *fill, int *fds)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return -errno;
    char count[16], team[24];
    snprintf(team, sizeof team, "%ld", default_team());
    snprintf(count, sizeof count, "%d", fill->count);
    fds[STDIN_FILENO] = lifeline[0];
    fill->daemon = regul_spawn_daemon((char *[]){"reguld", "--private", fill->socket, count, team, NULL}, fds,
                                      FIRST_SUPERVISOR + fill->count, NULL);
    close(lifeline[0]);
    fill->lifeline_fd = lifeline[1];
    return MIN(fill->daemon, 0);
}

static void signal_supervisors(const struct fill *fill, int signal)
{
    for (int i = 0; i < fill->count; i++)
        if (fill->supervisors[i].pid)
            kill(fill->supervisors[i].pid, signal);
}

struct fill *fill_start(char *const *commands, int count, enum fill_end end)
{
    struct fill *fill = count <= FILL_MAX_JOBS ? calloc(1, sizeof *fill) : NULL;
    if (!fill) {
        regul_message("cannot start %d fill jobs: the limit is %d. Use 'regul submit'.", count,
                      FILL_MAX_JOBS);
        return NULL;
    }
    fill->commands = commands;
    fill->lifeline_fd = -1;
    int output_fd = fcntl(STDERR_FILENO, F_GETFD) == 0 ? STDERR_FILENO : -1;
    int fds[FIRST_SUPERVISOR + FILL_MAX_JOBS] = {-1, -1, output_fd, open_listener(fill)};
    struct regul_job_start start = {.dies_with = end == FILL_END_KILL ? getpid() : 0};
    char *environment = pack_environment(&start.environment.size);
    start.environment.data = environment;
    int error = environment ? MIN(fds[LISTENER], 0) : -ENOMEM;
    while (!error && fill->count < count)
        error = start_supervisor(fill, &start, output_fd, &fds[FIRST_SUPERVISOR + fill->count]);
    free(environment);
    if (!error)
        error = start_daemon(fill, fds);
    if (error)
        signal_supervisors(fill, SIGTERM);
    for (int i = LISTENER; i < FIRST_SUPERVISOR + fill->count; i++)
        close(fds[i]);
    if (!error)
        return fill;
    regul_message("cannot start reguld for the fill jobs: %s. It must be beside regul or on the PATH, and "
                  "needs a writable TMPDIR.",
                  strerror(-error));
    fill_finish(fill, FILL_END_KILL, NULL);
    return NULL;
}

const char *fill_socket(const struct fill *fill)
{
    return fill->socket;
}

static void end_daemon(const struct fill *fill)
{
    if (fill->daemon > 0) {
        kill(fill->daemon, SIGKILL); /* it has nothing to save, and may be stopped */
        while (waitpid(fill->daemon, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(fill->lifeline_fd);
    if (*fill->socket) {
        unlink(fill->socket);
        rmdir(fill->folder);
    }
}

static bool reap_supervisors(struct fill *fill)
{
    bool all = true;
    for (int i = 0; i < fill->count; i++) {
        if (fill->supervisors[i].pid && waitpid(fill->supervisors[i].pid, NULL, WNOHANG) != 0)
            fill->supervisors[i].pid = 0;
        all = all && !fill->supervisors[i].pid;
    }
    return all;
}

static struct live_track *read_track(int record_fd)
{
    struct live_track *track = malloc(sizeof *track);
    if (track && pread(record_fd, track, sizeof *track, REGUL_JOB_TRACK_OFFSET) == sizeof *track)
        return track;
    free(track);
    return NULL;
}

static struct fill_job read_job_result(const struct fill *fill, int index)
{
    char buffer[REGUL_PACKET_BYTES];
    struct regul_record record;
    regul_read_record(fill->supervisors[index].record_fd, &record, buffer);
    return (struct fill_job){.command = fill->commands[index],
                             .started = record.started,
                             .killed = record.cancelled,
                             .status = record.ended ? record.status : -1,
                             .core_seconds = (double)record.fill_cpu_ns / REGUL_SECOND,
                             .track = read_track(fill->supervisors[index].record_fd)};
}

int fill_finish(struct fill *fill, enum fill_end end, struct fill_job *jobs)
{
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (int number = 1; number < NSIG; number++)
        if (child_is_interrupt(number))
            sigaddset(&awaited, number);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    signal_supervisors(fill, end == FILL_END_KILL ? SIGTERM : REGUL_PROGRAM_ENDED_SIGNAL);
    end_daemon(fill);
    int interruption = 0;
    bool silent = end == FILL_END_KILL || !isatty(STDERR_FILENO) || regul_variable("REGUL_QUIET");
    while (!reap_supervisors(fill)) {
        int signal = sigtimedwait(&awaited, NULL, silent ? NULL : &(struct timespec){.tv_sec = 1});
        if (signal < 0 && errno == EAGAIN) {
            regul_message("the program has ended. Waiting for its fill jobs; Ctrl-C ends them.");
            silent = true;
        }
        if (signal > 0 && signal != SIGCHLD) {
            interruption = signal;
            signal_supervisors(fill, SIGTERM);
        }
    }
    for (int i = 0; i < fill->count; i++) {
        if (jobs)
            jobs[i] = read_job_result(fill, i);
        close(fill->supervisors[i].record_fd);
    }
    free(fill);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return interruption;
}
