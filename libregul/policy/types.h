/* The types that the policy shares with the settings and the region statistics. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGUL_MAX_CORES 1024

/* How one call of a region runs. */
enum regul_way {
    REGUL_WAY_PARALLEL, /* as it would without regul */
    REGUL_WAY_TURNS,    /* the team's own threads take turns on fewer cores */
    REGUL_WAY_CARRY,    /* fewer threads run all of the team's shares */
    REGUL_WAY_SHRINK,   /* the team has fewer threads (--shrink) */
    REGUL_WAY_COUNT,
};

/* The way of folding that the user asked for with --fold. */
enum regul_fold {
    REGUL_FOLD_AUTO,
    REGUL_FOLD_TURNS,
    REGUL_FOLD_CARRY,
};

/* Where a speedup comes from. */
enum regul_estimator {
    REGUL_ESTIMATOR_AUTO,  /* only as a setting: both, and trials overrule the model */
    REGUL_ESTIMATOR_MODEL, /* predicted from an event counter (model.h) */
    REGUL_ESTIMATOR_PROBE, /* measured by trials (trial.h) */
};

/* Why some of a region's time cannot be compared with running without regul. */
enum regul_unknown {
    REGUL_UNKNOWN_FORCED,     /* --cores */
    REGUL_UNKNOWN_CONTENTION, /* other programs competed for the cores */
    REGUL_UNKNOWN_LIMIT,      /* a CPU quota or the daemon limited the cores */
    REGUL_UNKNOWN_UNTRIED,    /* such calls were never timed unfolded */
    REGUL_UNKNOWN_RANKS,      /* the ranks of an MPI launch divided the cores */
    REGUL_UNKNOWN_COUNT,
};

#define REGUL_STATS_FIXED 25

/* The time that regul has saved in one region. savings.h fills it in. */
struct regul_savings_stats {
    double saved_ns;    /* compared with running unfolded, less the cost of trials and of changing cores */
    int64_t counted_ns; /* the time of whole folded calls that saved_ns or unknown_ns accounts for */
    int64_t unknown_ns[REGUL_UNKNOWN_COUNT];
    uint64_t observations;
    bool predicted;    /* part of saved_ns comes from the model */
    bool tried;        /* there has been a trial */
    bool unaffordable; /* if there has been no trial, the budget is the reason */
    bool intervals;    /* a long call was tuned by its barrier intervals */

    /* For each folded level: its cores, and the time of the calls for which trials had measured it, both
     * unfolded and as it would have been on that fixed number of cores. */
    uint16_t fixed_cores[REGUL_STATS_FIXED];
    struct {
        double unfolded_ns, folded_ns;
    } fixed[REGUL_STATS_FIXED];
};
