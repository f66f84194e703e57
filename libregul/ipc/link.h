/* A regulated program's end of the daemon's socket. No call blocks, raises a signal, prints or allocates.
 * It copes with a daemon that is absent, frozen, dead or restarted, and with a program that closes or reuses
 * the descriptor. Not thread-safe: callers must serialize. */
#pragma once

#include <sched.h>

#include "libregul/ipc/protocol.h"
#include "libregul/store/region_stats.h"

/* Names the daemon's socket. 'regul run --fill' sets it for its private daemon. */
#define REGUL_SOCKET_VARIABLE "REGUL_SOCKET"

/* Holds a queued job's number. A job has one core, so a program within it is granted one and claims none. */
#define REGUL_JOB_VARIABLE "REGUL_JOB"

#define REGUL_CURVE_POINTS 8

struct regul_curve_point {
    int32_t cores; /* 0 in a point that is not used */
    float speedup;
};

/* What the program is doing now. A claim below full_cores lends the rest, and a higher one reclaims them. */
struct regul_claim {
    int cores;         /* what it occupies: at least 1 */
    int wanted_cores;  /* what it would occupy if the daemon set no limit */
    int full_cores;    /* what it would occupy without regul */
    float speedup;     /* of the current phase on full_cores against one core, or 0 if unknown */
    bool serial;       /* it is between regions */
    bool memory_bound; /* the current phase is long and gains little from more cores */
    float slowdown;    /* the phase's time now over its time with no job beside it, or 0 if unknown */
    /* The phase's speedup on other counts, by rising cores. With none the daemon assumes Amdahl's law. */
    struct regul_curve_point curve[REGUL_CURVE_POINTS];
    bool predicted; /* the speedups have not been measured against one core */
    bool asleep;    /* it occupies no core at all, whatever "cores" says for the sake of older daemons */
};

/* One region's figures, which the daemon passes on to 'regul top' and its other clients. */
struct regul_link_region {
    const char *object;
    uint64_t offset;
    uint64_t calls;
    int64_t time_ns;
    float speedup;
    int team, cores;
    int way, reason; /* enum regul_way, enum regul_reason */
    bool predicted;  /* the speedup */
};

/* What regul has done for the program since its last such frame, for 'regul usage'. */
struct regul_link_usage {
    int64_t saved_ns;      /* an estimate against running without regul. Trials can make it negative */
    int64_t uncompared_ns; /* the regions' time for which there is no such estimate */
    int64_t freed_ns;      /* the folded calls' time, times the cores that they gave up */
};

/* What the daemon last said. All is zero, and max_slowdown_percent negative, while there is no daemon. */
struct regul_offer {
    bool connected;
    bool awaited;                /* a daemon has taken the connection, but has not said anything yet */
    int waiting;                 /* jobs and other programs that use a lent core, or would */
    int granted_cores;           /* the most that this program should occupy, or 0 for no limit */
    double max_slowdown_percent; /* the daemon's limit for programs that set none, or negative */
    int jobs_running;            /* while it is 0, the program measures the baseline for its slowdown */
    cpu_set_t cpus;              /* where a folded region should run, or empty for anywhere */
};

extern const struct regul_layout regul_claim_layout, regul_region_layout, regul_offer_layout,
    regul_link_usage_layout;

/* Connects if it is time to try, sends what is still unsent, and reads what has arrived. The library calls it
 * at the first region, and then every 2 to 100 ms while the program starts regions. */
void regul_link_poll(int64_t now_ns, struct regul_offer *offer);

/* Sends the claim. If the socket is full or there is no daemon, the latest claim goes with a later poll. One
 * that takes cores back from jobs spins until the daemon has acted, for 0.2 ms at most. */
void regul_link_claim(const struct regul_claim *claim);

/* Sends a region's figures, or drops them if the socket is full. */
void regul_link_report(const struct regul_link_region *region);

/* Returns false if the socket is full or there is no daemon. */
bool regul_link_send_usage(const struct regul_link_usage *usage);

/* Drops the parent's connection, in a forked child. */
void regul_link_forget(void);
