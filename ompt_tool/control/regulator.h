/* All that regul keeps for one master: its team, and the parts that control adds. Each part belongs to one
 * module. Only the master uses a part, unless its type says otherwise. */
#pragma once

#include "libregul/policy/gang.h"
#include "libregul/policy/phase_tuner.h"
#include "ompt_tool/control/ranks.h"
#include "ompt_tool/control/watch.h"

/* When a carried call overruns if nothing is known of its length. */
#define FIRST_OVERRUN_NS (2 * REGUL_MS)

/* How the next call or barrier interval is to run. plan.c makes it. */
struct plan {
    int cores;
    enum regul_way way;
    enum regul_fold fold;   /* the way that the user prefers */
    bool folded;            /* fewer cores were chosen, though the way may have turned out to be parallel */
    bool forced;            /* the choice is not the tuner's */
    bool own_fork;          /* it is to be carried although it keeps all its cores */
    bool in_phase;          /* the phase tuner measures it */
    bool phase_trial;       /* the trial is that tuner's, so the region's own must not see the call */
    bool confined, elastic; /* see borrowing.h */
    bool trial, sampled, timed;
    bool claim_updated;       /* which takes time, so now_ns is out of date */
    int64_t now_ns;           /* 0 unless it is timed */
    int64_t least_overrun_ns; /* for a call that its tuner cannot predict */
    int64_t overrun_ns;       /* the time after which the monitor unfolds it, or 0 for never */
};

/* The running call, or else the last. call.c owns it, and barrier_interval.c acts for it within a call.
 * Whoever changes an input of the plan clears "repeatable". */
struct current_call {
    struct region *region;
    struct region *intervals; /* while the call is tuned at its barriers */
    bool timed, trial;
    bool in_phase, phase_trial, own_fork, confined; /* as in struct plan */
    bool repeatable;                                /* its plan would do for the next call too */
    bool contended; /* system_state.contended, when the threads' waits were last chosen */
    int64_t planned_ns, began_ns, ended_ns; /* of the last timed call */
    int64_t counted_until_ns;               /* the first call's start, plus all the time counted since */
};

/* plan.c owns it. */
struct planner {
    int carried_size; /* of the last call if it was carried, or 0. The workers must then load their modes */
    int64_t unfolded_ns; /* about when the last unfolded call began */
    uint64_t random;     /* for REGUL_SHUFFLE */
};

/* phase.c owns it. */
struct phase {
    struct regul_phase_tuner tuner;
    const struct region *last; /* the last short region. It is only compared with */
    int64_t timed_until_ns;
    int64_t synchronizations; /* calls and barriers since the last call that needed real threads */
};

/* gang.c owns it. */
struct gang {
    struct regul_gang policy;
    bool holds; /* the CPUs */
    int64_t step_began_ns, shown_at_ns;
    int64_t member_at_ns; /* the last time at which it was a member */
};

/* borrowing.c owns it. While "elastic" is set, the lock in struct pins guards the fields after it. */
struct borrower {
    bool confined; /* the last call was */
    struct grant grant;
    _Atomic bool elastic;
    unsigned epoch; /* for which the team is pinned */
    int team, own_cores, cores, borrowers;
    int64_t since_ns;     /* when the call came to have those cores */
    int64_t own_cores_ns; /* that it would have taken until then without borrowing */
    bool has_borrowed;
};

struct regulator {
    struct team team; /* first, for regulator_of */
    struct watch watch;
    struct current_call current;
    struct region_table regions;
    struct planner planner;
    struct phase phase;
    struct gang gang;
    struct borrower borrower;
    struct regul_budget budget; /* tuning.c owns it */
    struct claim claim;
};

static inline struct regulator *regulator_of(struct team *team)
{
    return (struct regulator *)team;
}

static inline bool gang_is_member(const struct regulator *regulator)
{
    return regulator->gang.policy.member;
}
