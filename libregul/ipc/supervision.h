/* Starts a job's supervisor, and defines the frames for talking to it. The supervisor is a small process,
 * named regul-keeper, that starts the job, stops and continues it for the daemon, and records how it ended.
 * It outlives the daemon, and lets the job run while there is none. */
#pragma once

#include <sched.h>
#include <signal.h>

#include "libregul/ipc/protocol.h"

#define REGUL_MAX_ENVIRONMENT_BYTES (2 << 20)
#define REGUL_MAX_COMMAND_BYTES (2 << 20)

/* Tells a fill job's supervisor that the program has ended. SIGTERM does too, and also ends the job. */
#define REGUL_PROGRAM_ENDED_SIGNAL SIGUSR1

enum regul_supervisor_fd {
    REGUL_SUPERVISOR_LAUNCH_FD = 3,
    REGUL_SUPERVISOR_RECORD_FD,
    REGUL_SUPERVISOR_DAEMON_FD,
    REGUL_SUPERVISOR_LISTENER_FD, /* where a later daemon finds a queued job's supervisor */
    REGUL_SUPERVISOR_FDS,
};

struct regul_job_start {
    int64_t id; /* in the queue, or 0 for a fill job */
    struct regul_bytes command, environment;
    const char *folder; /* empty for the supervisor's own folder and umask */
    int umask;
    bool switch_user;
    int64_t uid, gid;
    struct regul_bytes groups; /* of gid_t */
    int64_t timeout_ns;        /* of running time, or 0 */
    const char *cgroup;        /* a folder to make for the freezer, or empty */
    int64_t open_files;        /* the job's soft limit, or 0 for the supervisor's own */
    int dies_with;             /* the supervisor's parent's pid, if the job must end with it */
    struct regul_bytes limits; /* a struct rlimit64 for each resource, or empty for the supervisor's own */
    int nice;                  /* the job gets this or the supervisor's own, whichever is higher */
    int64_t max_memory_bytes, max_log_bytes; /* 0 for no cap */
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

/* The answer to REGUL_ORDER_REPORT, and the content of the supervisor's file. */
struct regul_record {
    bool started, ended;
    bool cancelled, timed_out, over_memory, over_log;
    int status; /* of its first process, as waitpid gives it */
    int pid;
    int64_t run_ns; /* for how long it was not stopped */
    int64_t cpu_ns;
    int64_t fill_cpu_ns; /* a fill job's cpu_ns at the time when the program ended */
    int64_t resident_bytes;
    bool active;  /* one of its processes is runnable, or waits for a disk */
    bool counted; /* cache_misses is valid */
    int64_t cache_misses;
    int64_t ended_at_ns; /* since the epoch */
    const char *cgroup;
};

extern const struct regul_layout regul_job_start_layout, regul_order_layout, regul_record_layout;

/* Starts a supervisor, which starts the job at the first REGUL_ORDER_RUN. The job writes to output_fd.
 * listener_fd may be negative. Returns the pid or -errno. socket_fd gets the daemon's end of the socket. */
pid_t regul_start_supervisor(const struct regul_job_start *launch, int output_fd, int record_fd,
                             int listener_fd, int *socket_fd);

/* Where a fill job's supervisor leaves a struct live_track in its file, which says when the job ran. */
#define REGUL_JOB_TRACK_OFFSET REGUL_PACKET_BYTES

/* Always writes the full size, so that only the first write needs disk space. Returns 0 or -errno. */
int regul_write_record(int fd, const struct regul_record *record);

/* The record's strings point into room. Returns 0 or -errno. */
int regul_read_record(int fd, struct regul_record *record, char room[static REGUL_PACKET_BYTES]);
