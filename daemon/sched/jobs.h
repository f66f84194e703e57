/* The started jobs, each connected to its supervisor: sends orders and reads reports. Everything here needs
 * the state lock. The main thread adds jobs, and the scheduler thread drives and frees them. */
#pragma once

#include "daemon/sched/state.h"
#include "daemon/sched/users.h"
#include "libregul/ipc/supervision.h"

#define MAX_STARTED_JOBS 4096

struct job {
    enum source source;
    int fd; /* to its supervisor */
    int64_t id;
    struct user *user;

    /* The main thread copies these from the queue. */
    int priority;
    int64_t memory_bytes;
    bool held, cancelled;

    /* The scheduler thread sets the rest, once the job has been added. */
    struct regul_order order; /* the last that was sent, or REGUL_ORDER_REPORT for none */
    bool running;
    bool too_heavy; /* as in struct policy_job */
    int cpu;        /* an index in host_cpus, or -1 */
    int64_t stopped_at_ns;
    int64_t turn_ends_ns; /* until then it runs even with no core free */
    int64_t idle_ns;      /* of running time, since it last did any work */
    bool asleep;          /* it has been idle for so long that it needs no core, and so is not stopped */

    struct regul_record record;           /* the last report, without its cgroup */
    struct regul_record sampled;          /* the report from which the next rates are measured */
    double busy_cores, misses_per_second; /* while it runs */

    bool heavy; /* on memory bandwidth; only bandwidth.c sets these three */
    int64_t suspected_ns, heavy_until_ns;
};

extern struct job_table {
    struct job *items[MAX_STARTED_JOBS];
    int count;
    bool some_ended; /* the main thread clears it, and looks for those jobs in the queue */
    int64_t stops, continues, heavy_verdicts; /* counts for the metrics */
} job_table;

/* Adds a job, which then owns fd. Returns NULL if there is no room. */
struct job *jobs_attach(int fd, int64_t id, uid_t uid);

struct job *jobs_find(int64_t id);

/* Reads a report, or frees the job if its supervisor has gone. Returns true if misses_per_second is new. */
bool jobs_read(struct job *job);

/* Orders the supervisor to run the job near job->cpu, to stop it, or to end it if it is cancelled. An order
 * that equals the last is not sent. If the socket is full, a later call sends it. */
void jobs_send_order(struct job *job, bool run);

void jobs_request_reports(void);
