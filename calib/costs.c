#include "calib/costs.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/ipc/link.h"
#include "libregul/store/region_stats.h"

#define TIMED_PROGRAM "regul/empty-calls"

enum {
    TIMEOUT_S = 5
};

static const char *const way_settings[REGUL_WAY_COUNT][2] = {
    [REGUL_WAY_PARALLEL] = {"REGUL_OBSERVE=1"},
    [REGUL_WAY_TURNS] = {"REGUL_CORES=1", "REGUL_FOLD=turns"},
    [REGUL_WAY_CARRY] = {"REGUL_CORES=1", "REGUL_FOLD=carry"},
    [REGUL_WAY_SHRINK] = {"REGUL_CORES=1", "REGUL_SHRINK=1"},
};

struct timing {
    char program[PATH_MAX], folder[PATH_MAX];
    const char *preload;
    int team;
    enum regul_way way;
    uint64_t calls, calls_in_way;
};

/* The user's settings, files and daemon must not reach the program, so it gets an environment of its own. */
static void exec_program(const struct timing *timing, int output)
{
    char team[16];
    snprintf(team, sizeof team, "%d", timing->team);
    const char *search_path = getenv("LD_LIBRARY_PATH");
    clearenv();
    if (search_path)
        setenv("LD_LIBRARY_PATH", search_path, 1);
    setenv("LD_PRELOAD", timing->preload, 1);
    setenv("OMP_NUM_THREADS", team, 1);
    setenv("REGUL_ROOT", timing->folder, 1);
    setenv(REGUL_SOCKET_VARIABLE, timing->folder, 1);
    setenv(REGUL_STATS_VARIABLE, timing->folder, 1);
    for (int i = 0; i < 2 && way_settings[timing->way][i]; i++)
        putenv((char *)way_settings[timing->way][i]);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(TIMEOUT_S);
    if (dup2(output, STDOUT_FILENO) >= 0)
        execl(timing->program, timing->program, NULL);
    _exit(EXIT_FAILURE);
}

static double run_program(const struct timing *timing)
{
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) < 0)
        return 0;
    pid_t child = fork();
    if (child == 0)
        exec_program(timing, pipe_fds[1]);
    close(pipe_fds[1]);
    char text[64] = "";
    ssize_t length = read(pipe_fds[0], text, sizeof text - 1);
    close(pipe_fds[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return length > 0 ? strtod(text, NULL) : 0;
}

static void count_calls(void *context, const struct regul_process_stats *process,
                        const struct regul_region_stats *region, const char *object)
{
    (void)process, (void)object;
    struct timing *timing = context;
    if (!region)
        return;
    timing->calls_in_way += region->calls[timing->way];
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        timing->calls += region->calls[way];
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static double measure_cost_ns(struct timing *timing)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(timing->folder, PATH_MAX, "%s/regul-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(timing->folder))
        return 0;
    double cost_ns = run_program(timing);
    regul_stats_read(timing->folder, false, count_calls, timing);
    nftw(timing->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    /* The library may have had to fold in another way than it was asked to. */
    return timing->calls_in_way > timing->calls / 2 ? cost_ns : 0;
}

int calib_measure_costs(double cost_ns[REGUL_WAY_COUNT], const char *library, const char *preload, int team)
{
    int measured = 0;
    for (int way = 0; way < REGUL_WAY_COUNT; way++) {
        struct timing timing = {.preload = preload, .team = team, .way = way};
        snprintf(timing.program, PATH_MAX, "%.*s/" TIMED_PROGRAM, (int)(strrchr(library, '/') - library),
                 library);
        sigset_t fatal, before; /* blocked until the folder has been removed */
        sigemptyset(&fatal);
        sigaddset(&fatal, SIGINT);
        sigaddset(&fatal, SIGTERM);
        sigaddset(&fatal, SIGHUP);
        sigprocmask(SIG_BLOCK, &fatal, &before);
        cost_ns[way] = measure_cost_ns(&timing);
        sigprocmask(SIG_SETMASK, &before, NULL);
        measured += cost_ns[way] > 0;
    }
    return measured;
}
