/* What the daemon knows of its cores, programs and started jobs. The scheduler's thread acts on it and never
 * waits for a disk or a client. The queue's thread holds the lock only to read or write it. */
#ifndef REGUL_DAEMON_SCHED_STATE_H
#define REGUL_DAEMON_SCHED_STATE_H

#include <pthread.h>

#include "daemon/sched/config.h"
#include "daemon/sched/cpumap.h"
#include "libregul/base/util.h"
#include "libregul/ipc/link.h"
#include "libregul/ipc/supervision.h"

#define MAX_PROGRAMS 4096
#define MAX_PROGRAMS_A_USER 1024
#define MAX_STARTED_JOBS 4096
#define MAX_USERS 1024
#define MAX_REGIONS 64

#define TICK_NS (250 * REGUL_MS)

/* The first member of whatever the scheduler polls. */
enum source {
    SOURCE_LISTENER,
    SOURCE_WAKE,
    SOURCE_OWNER,
    SOURCE_PROGRAM,
    SOURCE_JOB,
};

struct user {
    uid_t uid;
    int programs, jobs;
    int ready;            /* queued jobs that could start; the queue sets it */
    int starts;           /* how many of them the queue should start now */
    int cores;            /* of its programs and running jobs */
    int64_t served_at_ns; /* when it last had a started job, or none ready */
    bool lacks_memory;    /* for its next job */
    int64_t offered_in_round;
    double usage, ranked_usage;
    int index; /* in the policy's table */
};

struct region {
    struct regul_link_region figures; /* its object is not kept here */
    char object[256];
};

struct program {
    enum source source;
    int fd, process_fd;
    pid_t pid;
    struct user *user;
    char name[64];
    struct regul_claim claim; /* all zero before the first */
    struct regul_offer offer; /* the last that was sent */
    int packets;              /* since the last tick */
    int cores;
    cpu_set_t cpus; /* by index in the map */

    int64_t cpu_ns; /* at the last tick */
    struct {
        int64_t time_ns, parallel_ns, claimed_ns, cpu_ns;
    } window;
    double trust; /* the part of its claim that is believed */
    bool asleep;

    struct region *regions;
    int region_count;
};

enum traffic {
    TRAFFIC_UNKNOWN,
    TRAFFIC_QUIET,
    TRAFFIC_HEAVY,
};

struct job {
    enum source source;
    int fd; /* to its keeper */
    int64_t id;
    struct user *user;
    uid_t uid;
    int priority;
    int64_t memory_bytes;
    bool held, cancelled; /* the queue sets these */

    struct regul_order order; /* the last that was sent, or REGUL_ORDER_REPORT for none */
    bool running, barred;
    int cpu;
    int64_t stopped_at_ns, turn_ends_ns;
    int64_t awake_at_ns; /* when it last used its core, or was stopped */

    struct regul_record record;  /* the last report, without its text */
    struct regul_record sampled; /* the report from which the next rates are taken */
    double busy_cores;           /* while it runs */
    enum traffic traffic;
    int64_t blame_ns, heavy_until_ns;
};

struct board {
    pthread_mutex_t lock;
    bool private; /* it serves one 'regul run --fill' */
    bool system;
    bool quitting;
    struct config config;
    struct cpumap map;
    int usable_cores;
    int epoll_fd;
    int scheduler_wake_fd, queue_wake_fd;

    struct program *programs[MAX_PROGRAMS];
    struct job *jobs[MAX_STARTED_JOBS];
    struct user *users[MAX_USERS];
    int program_count, job_count, user_count;
    bool jobs_ended; /* since the queue last looked */

    int64_t now_ns;
    double other_load; /* in cores */
    int other_cores, capacity, lent_cores;
    int64_t estimated_cpu_ns; /* of jobs and departed programs, since the last tick */
    int64_t lent_ns, recovered_ns;
    int64_t stops, continues, heavy_verdicts, refused_programs;
};

extern struct board board;

/* Reads the machine and opens the descriptors. Returns 0 or -errno. */
int board_open(void);

/* The cores to share out when nothing else runs. */
int board_cores(void);

/* Finds or adds a user. Returns NULL if there are too many. */
struct user *board_user(uid_t uid);

/* Starts, or with no events suspends, the polling of a descriptor. */
bool board_watch(int fd, enum source *source, unsigned events);
void board_close(int fd);

void board_lock(void);
void board_unlock(void);
void board_wake(int wake_fd);

#endif
