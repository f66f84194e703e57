#include "daemon/supervisor/launch.h"

#include <argz.h>
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/ipc/link.h"
#include "libregul/store/region_stats.h"

_Noreturn static void fail(int status, const char *what, const char *name)
{
    regul_message("cannot %s '%s': %s", what, name, strerror(errno));
    _exit(status);
}

static char **vector_of(struct regul_bytes strings)
{
    char **vector = calloc(argz_count(strings.data, strings.size) + 1, sizeof *vector);
    if (!vector)
        fail(125, "start", "the job");
    argz_extract(strings.data, strings.size, vector);
    return vector;
}

static bool become_owner(const struct regul_job_start *launch)
{
    gid_t *groups = malloc(launch->groups.size + 1);
    if (!groups)
        return false;
    memcpy(groups, launch->groups.data, launch->groups.size);
    bool done = setgroups(launch->groups.size / sizeof *groups, groups) == 0 &&
                setresgid(launch->gid, launch->gid, launch->gid) == 0 &&
                setresuid(launch->uid, launch->uid, launch->uid) == 0;
    free(groups);
    return done;
}

static void limit_open_files(int64_t most)
{
    struct rlimit limit;
    if (most && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, limit.rlim_max});
}

/* The job gets its submitter's limits, but no more than the supervisor's own allow. */
static void take_submitters_limits(const struct regul_job_start *launch)
{
    size_t count = MIN(launch->limits.size / sizeof(struct rlimit64), RLIM_NLIMITS);
    if (launch->nice > getpriority(PRIO_PROCESS, 0) && setpriority(PRIO_PROCESS, 0, launch->nice) < 0)
        fail(125, "take on the nice value of", "the job's submitter");
    for (size_t resource = 0; resource < count; resource++) {
        struct rlimit64 own = {0}, limit;
        memcpy(&limit, launch->limits.data + resource * sizeof limit, sizeof limit);
        getrlimit64(resource, &own);
        limit.rlim_max = MIN(limit.rlim_max, own.rlim_max);
        limit.rlim_cur = MIN(limit.rlim_cur, limit.rlim_max);
        if (setrlimit64(resource, &limit) < 0)
            fail(125, "take on the limits of", "the job's submitter");
    }
}

/* A job that was submitted from within 'regul run' must not report to that run. */
static void set_environment(const struct regul_job_start *launch, char **environment)
{
    environ = environment;
    unsetenv(REGUL_SOCKET_VARIABLE);
    unsetenv(REGUL_STATS_VARIABLE);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, launch->id);
    if (launch->id)
        setenv(REGUL_JOB_VARIABLE, number, 1);
}

void launch_job(const struct regul_job_start *launch)
{
    regul_message_prefix = "regul";
    closefrom(STDERR_FILENO + 1);
    setsid();
    limit_open_files(launch->open_files);
    char **argv = vector_of(launch->command), **environment = vector_of(launch->environment);
    take_submitters_limits(launch);
    if (launch->switch_user && !become_owner(launch))
        fail(125, "take on the rights of", "the job's owner");
    if (*launch->folder) {
        umask(launch->umask);
        if (chdir(launch->folder) < 0)
            fail(125, "enter the job's folder", launch->folder);
    }
    set_environment(launch, environment);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    const char *program = argv[0] ? argv[0] : "";
    execvp(program, argv);
    fail(errno == ENOENT ? 127 : 126, "run", program);
}
