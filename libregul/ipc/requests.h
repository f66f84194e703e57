/* What the commands ask on the queue's socket, and what they get back. A connection carries one request. The
 * reply is any number of frames and then a regul_done. A request may safely be repeated. */
#pragma once

#include <time.h>

#include "libregul/ipc/protocol.h"

#define REGUL_MAX_REQUEST_BYTES (64 << 20)
#define REGUL_MAX_JOBS_A_REQUEST 250000
#define REGUL_MAX_AFTER 10000
#define REGUL_MAX_PRIORITY 1000

/* The kernel's limit on one argument. */
#define REGUL_MAX_LINE_BYTES 131071

/* In the daemon's state folder. */
#define REGUL_QUEUE_FILE "queue.db"

struct regul_submit {
    int64_t token; /* random, so that a repeated request adds nothing */
    struct regul_bytes commands;
    bool lines; /* each string is a job for the shell; otherwise they are one job's arguments */
    struct regul_bytes environment;
    const char *folder;
    int umask, priority;
    struct regul_bytes after; /* job numbers */
    int64_t timeout_ns, memory_bytes;
    bool held;
    int64_t max_memory_bytes, max_log_bytes; /* 0 for the daemon's default */
};

/* These numbers are the protocol: add to them, and never change one. */
enum regul_verb {
    REGUL_LIST = 1,
    REGUL_LOG,
    REGUL_WAIT,
    REGUL_CANCEL,
    REGUL_HOLD,
    REGUL_RELEASE,
    REGUL_DRAIN,
    REGUL_RESUME,
    REGUL_STATUS,
    REGUL_CLEAR,
    REGUL_USAGE,
    REGUL_BACKUP,
};

struct regul_request {
    int verb;
    struct regul_bytes ids;  /* job numbers; none stands for all of the caller's jobs */
    int first_day, last_day; /* for REGUL_USAGE */
};

struct regul_done {
    bool failed;
    const char *text;        /* why, or a remark */
    int64_t first_id, count; /* of the submitted jobs */
    bool capped;             /* the daemon has understood their caps */
};

/* The queue stores these numbers too. Every state from REGUL_JOB_DONE on is final. */
enum regul_job_state {
    REGUL_JOB_WAITING,
    REGUL_JOB_QUEUED,
    REGUL_JOB_STARTED,
    REGUL_JOB_DONE,
    REGUL_JOB_FAILED,
    REGUL_JOB_CANCELLED,
    REGUL_JOB_TIMED_OUT,
    REGUL_JOB_SKIPPED,
    REGUL_JOB_LOST,
    REGUL_JOB_OVER_MEMORY,
    REGUL_JOB_OVER_LOG,
    REGUL_JOB_STATES,
};

struct regul_job {
    int64_t id, uid;
    int state;                 /* enum regul_job_state */
    bool held, running, heavy; /* a heavy job causes much memory traffic */
    int priority;
    int status; /* as waitpid gives it, or -1 */
    struct regul_bytes command, after;
    const char *folder;
    const char *reason; /* why it does not run now, or needs no core */
    const char *note;   /* the same, for those few reasons that the first release gave */
    int64_t submitted_at_ns, started_at_ns, ended_at_ns; /* since the epoch, or 0 */
    int64_t run_ns, cpu_ns, timeout_ns;
};

struct regul_machine_status {
    bool system, dry_run, drained;
    int cores, capacity, lent_cores;
    float other_load;
    int64_t lent_ns, recovered_ns;
    int64_t unstarted_jobs;  /* of those that the caller may see */
    struct regul_bytes cpus; /* a letter each, as docs/protocol.md lists them */
};

/* If the program belongs to the caller, a frame for each of its regions follows. */
struct regul_program_status {
    int pid;
    int64_t uid;
    const char *name;
    int cores, wanted_cores, full_cores, granted_cores;
    float speedup;
    bool predicted;                     /* the speedup */
    bool serial, memory_bound, doubted; /* doubted: it uses far less than it claims, so its claim is cut */
};

/* The history holds this many days, and for each of a user's days this many programs and one row for the
 * rest. */
#define REGUL_USAGE_DAYS 400
#define REGUL_USAGE_PROGRAMS 50
#define REGUL_USAGE_OTHERS "(others)"

/* In the order of the history's columns. */
enum regul_usage_figure {
    REGUL_USAGE_RUN,   /* from the program's first region to its end */
    REGUL_USAGE_SAVED, /* these three are as in struct regul_link_usage */
    REGUL_USAGE_UNCOMPARED,
    REGUL_USAGE_FREED,
    REGUL_USAGE_RECOVERED, /* the lent core time that jobs used */
    REGUL_USAGE_FIGURES,
};

struct regul_usage {
    int64_t uid;
    const char *program;
    int64_t runs;
    double seconds[REGUL_USAGE_FIGURES];
};

void regul_usage_add(struct regul_usage *sum, const struct regul_usage *usage);

/* A date as one number, such as 20270131. */
static inline int regul_day_of(const struct tm *date)
{
    return (date->tm_year + 1900) * 10000 + (date->tm_mon + 1) * 100 + date->tm_mday;
}

extern const struct regul_layout regul_usage_layout, regul_submit_layout, regul_request_layout,
    regul_done_layout, regul_job_layout, regul_machine_layout, regul_program_layout;

/* A list of job numbers is an array of int64_t, which need not be aligned. */
size_t regul_id_count(struct regul_bytes ids);
int64_t regul_id_at(struct regul_bytes ids, size_t index);

const char *regul_job_state_name(int state);
