/* The jobs of 'regul run --fill', and the private daemon that runs them on the cores that the program lends.
 * No job stays stopped, whichever process dies. The daemon and the jobs' supervisors are the caller's
 * children, in their own sessions, so it must wait for its program by pid and must not ignore SIGCHLD. */
#pragma once

#include <stdbool.h>

#include "libregul/store/live_timeline.h"

#define FILL_MAX_JOBS 256

enum fill_end {
    FILL_END_WAIT, /* the jobs finish at full speed */
    FILL_END_KILL, /* they get SIGTERM, and SIGKILL two seconds later */
};

struct fill_job {
    const char *command;
    bool started;             /* false if it was ended before it got a core */
    bool killed;              /* regul ended it, so its status is not reported as a failure */
    int status;               /* as waitpid gives it, or -1 if it is not known */
    double core_seconds;      /* the CPU time that it used while the program ran */
    struct live_track *track; /* when it ran, or NULL. The caller frees it */
};

struct fill;

/* Starts the daemon, with a job for each shell command. The commands must stay valid until fill_finish. The
 * jobs get the caller's current environment, without libregul.so. If the caller dies, the jobs end as 'end'
 * says. Returns NULL after a message. */
struct fill *fill_start(char *const *commands, int count, enum fill_end end);

/* The value for the program's REGUL_SOCKET_VARIABLE. It is valid until fill_finish. */
const char *fill_socket(const struct fill *fill);

/* Call it when the program has ended, with FILL_END_KILL if that was by Ctrl-C. It ends the daemon, waits for
 * the jobs, describes each in jobs[count] unless that is NULL, and frees fill. SIGINT, SIGTERM, SIGHUP or
 * SIGQUIT during the wait kills the jobs, unless the caller ignores it. Returns that signal, or 0. */
int fill_finish(struct fill *fill, enum fill_end end, struct fill_job *jobs);
