#include "daemon/private.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/scheduler.h"
#include "daemon/supervisor/process.h"
#include "libregul/base/message.h"

#define LISTENER_FD 3

int private_main(char *socket_path, int jobs, int team)
{
    struct stat status;
    if (fstat(LISTENER_FD, &status) < 0 || !S_ISSOCK(status.st_mode)) {
        regul_message("cannot serve fill jobs: only 'regul run' can use --private.");
        return 125;
    }
    process_raise_file_limit();
    int error = state_open();
    config_set(&(struct config){.private = true,
                                .default_team = team > 0 ? MIN(team, config_cores()) : config_cores(),
                                .max_slowdown_percent = -1,
                                .asleep_after_ns = DEFAULT_ASLEEP_AFTER_NS});
    for (int i = 1; i <= jobs && !error; i++)
        if (!jobs_attach(LISTENER_FD + i, i, geteuid()))
            close(LISTENER_FD + i);
    if (error)
        regul_message("cannot serve fill jobs: %s. They run unregulated.", strerror(-error));
    else
        scheduler_run(LISTENER_FD, STDIN_FILENO);
    unlink(socket_path);
    rmdir(dirname(socket_path));
    return error ? 125 : 0;
}
