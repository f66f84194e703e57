/* Every job has a keeper: a small process that starts it, stops and continues it for the daemon, and records
 * how it ended. The keeper outlives the daemon, and lets the job run while there is none. This is what the
 * others need to start one and to talk to it. */
#ifndef REGUL_IPC_SUPERVISION_H
#define REGUL_IPC_SUPERVISION_H

#include <sched.h>
#include <signal.h>

#include "libregul/ipc/protocol.h"

#define REGUL_MAX_ENVIRONMENT_BYTES (2 << 20)
#define REGUL_MAX_COMMAND_BYTES (2 << 20)

/* Tells a fill job's keeper that the program has ended. SIGTERM says so too, and ends the job. */
#define REGUL_PROGRAM_ENDED_SIGNAL SIGUSR1

enum regul_supervisor_fd {
    REGUL_SUPERVISOR_LAUNCH_FD = 3,
    REGUL_SUPERVISOR_RECORD_FD,
    REGUL_SUPERVISOR_DAEMON_FD,
    REGUL_SUPERVISOR_LISTENER_FD, /* where a later daemon finds a queued job's keeper */
    REGUL_SUPERVISOR_FDS,
};

struct regul_job_start {
    int64_t id; /* in the queue, or 0 for a fill job */
    struct regul_bytes command, environment;
    const char *folder; /* empty for the keeper's own, and its umask with it */
    int umask;
    bool switch_user;
    int64_t uid, gid;
    struct regul_bytes groups; /* of gid_t */
    int64_t timeout_ns;        /* of running time, or 0 */
    const char *cgroup;        /* a folder to make for the freezer, or empty */
    int64_t open_files;        /* the job's soft limit, or 0 for the keeper's own */
    int dies_with;             /* the keeper's parent, if the job ends when that does */
};

enum regul_action {
    REGUL_ORDER_REPORT,
    REGUL_ORDER_RUN,
    REGUL_ORDER_STOP,
    REGUL_ORDER_END,
};

struct regul_order {
    int action;       /* enum regul_action */
    int64_t lease_ns; /* after which a stopped job runs anyway, in case the daemon hangs, or 0 */
    cpu_set_t cpus;   /* where it runs, or empty for anywhere */
};

/* The answer to REGUL_ORDER_REPORT, and the content of the keeper's file. */
struct regul_record {
    bool started, ended;
    bool cancelled, timed_out;
    int status; /* of its first process, as waitpid gives it */
    int pid;
    int64_t run_ns; /* for how long it was not stopped */
    int64_t cpu_ns;
    int64_t fill_cpu_ns; /* when the program ended */
    int64_t resident_bytes;
    bool counted; /* by a hardware counter */
    int64_t cache_misses;
    int64_t ended_at_ns; /* since the epoch */
    const char *cgroup;
};

extern const struct regul_layout regul_job_start_layout, regul_order_layout, regul_record_layout;

/* Starts a keeper, which starts the job at the first order to run. The job writes to output_fd. listener_fd
 * may be negative. Returns the keeper's pid and the daemon's end of its socket, or -errno. */
pid_t regul_start_supervisor(const struct regul_job_start *launch, int output_fd, int record_fd,
                             int listener_fd, int *socket_fd);

/* Writes the whole file, so that a record written once needs no more space. Returns 0 or -errno. */
int regul_write_record(int fd, const struct regul_record *record);

/* The record's text lies in room. Returns 0 or -errno. */
int regul_read_record(int fd, struct regul_record *record, char room[static REGUL_PACKET_BYTES]);

#endif
