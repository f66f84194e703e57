/* What regul keeps for each thread that starts regions: its team's seats, and the call in progress. Teams
 * and seats are reused and never freed, so a late helper or the monitor may always read them. */
#ifndef REGUL_TOOL_FOLD_TEAM_H
#define REGUL_TOOL_FOLD_TEAM_H

#include <pthread.h>

#include "libregul/ipc/link.h"
#include "libregul/policy/lending.h"
#include "libregul/policy/workload_class.h"
#include "ompt_tool/arch/tiles.h"
#include "ompt_tool/control/region.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/fold/team_memory.h"
#include "ompt_tool/fold/thread_table.h"
#include "ompt_tool/fold/turns.h"
#include "ompt_tool/loader/runtime.h"

#define MAX_TEAM REGUL_MAX_CORES
#define INLINE_ARGUMENTS 12

/* One thread number. */
struct thread_slot {
    /* The real thread that last sat here. */
    _Atomic pid_t tid; /* 0 once it has ended */
    struct thread_entry *_Atomic entry;
    void *thread_pointer;
    void *frame; /* about where on its stack the runtime calls a share */
    uint64_t fp_mode;
    struct cpu_tiles tiles;
    bool fp_carried; /* a carried share has changed either since the thread last ran */
    bool scattered;  /* kept off the master's CPU until its next share begins */
    bool pinned;     /* to the team's CPUs. The lock of the pins guards it */

    /* Its part of a sampled call. */
    bool sampled, uncounted;
    int64_t began_ns, busy_ns, events;

    struct team *team;
    struct fiber fiber;
};

/* What every share reads. It is written only when it changes, so it stays in the workers' caches. */
struct launch {
    _Alignas(64) void *first_word; /* GOMP_parallel_reductions reads this through the data pointer */
    void *code, *data;
    unsigned epoch;     /* changes when the shares have more to do at their start than usual */
    atomic_uint midway; /* changes when the threads are to wait otherwise within a call; 0 until then */
    int argument_count;
    void *const *arguments;
    void *few_arguments[INLINE_ARGUMENTS];
};

/* The low bits of a call's state. The rest counts calls. */
enum {
    CALL_RUNNING = 1,
    CALL_FOLDED = 2,
    CALL_OVERRAN = 4,
    CALL_NEXT = 8
};

struct call {
    _Alignas(64) atomic_uint state;
    _Atomic int64_t watched_from_ns, overrun_ns; /* the first is 0 for a call that is not timed */
    _Atomic int64_t overran_at_ns;
    int64_t began_ns; /* of the last timed call */
    struct region *region;
    struct region *intervals; /* while the call is judged at its barriers */
    unsigned barriers;        /* that the master has come to */
    int binding;   /* its proc_bind clause if that places the threads otherwise than usual, or else 0 */
    unsigned form; /* see call.h */
    bool timed, contended;
    bool repeatable; /* its plan would do for the next call too */
    _Atomic enum regul_way way;
    _Atomic int cores;
    _Atomic bool forced; /* the cores are not the controller's to change */
    int size;            /* of the real team, once it has started */
    bool sampled, trial;
    bool alone;      /* a real team of one, which takes no seats */
    bool open_ended; /* GOMP_parallel_end will close it */
};

struct team {
    struct launch launch;
    struct call call;
    struct carry carry;

    struct team *next, *next_of_thread;
    _Atomic bool in_use;
    struct runtime *runtime;
    struct thread_entry *master; /* NULL if the table of threads is full */
    clockid_t master_clock;
    bool busy;              /* between the start of a call and its end */
    int pool_request;       /* the team size that was last asked of the runtime, or 0 if that is unknown */
    int pool_size;          /* seats that have a real thread */
    int pool_binding;       /* the proc_bind clause that has placed those threads, or 0 */
    _Atomic bool regrouped; /* the last real call had another size, clause or thread than the one before */
    int slot_count;
    enum waits waits;
    int usual_waits;
    bool spinning;       /* the real workers may be */
    bool carried_last;   /* so the workers may have a new floating-point mode to take up */
    int64_t ended_ns;    /* of the last timed call */
    int64_t unfolded_ns; /* the same when the last unfolded call began */
    struct pins pins;
    struct team_memory memory;
    struct region_table regions;

    /* See pacing.c. */
    struct regul_budget budget;
    int64_t lost_ns, unlent_ns, futile_until_ns;
    bool over_slowdown;
    uint64_t shuffle;

    /* See claims.c. */
    struct regul_lending lending;
    struct regul_claim claim;
    int64_t described_at_ns;
    _Atomic bool idle, taken_back;

    /* See monitor.c. */
    _Atomic bool urgent;
    _Atomic int widest; /* the most cores that a region has asked for */
    _Atomic int awake;  /* the most threads that may be runnable */
    atomic_uint watched_state;
    _Atomic int64_t watched_since_ns;
    int64_t watched_cpu_ns;
    bool watched_idle;

    struct thread_slot *slots[MAX_TEAM];
};

/* What libomp's compiled code has announced for the next fork. */
struct held_clauses {
    int threads, binding;
    bool unknown; /* the runtime has been given one that regul does not know */
};

/* A carried share sees its worker's copy of this, like all else that is thread-local. */
struct thread_self {
    struct share *share; /* the innermost that regul serves, or NULL */
    struct team *teams;  /* that this thread is the master of, one for each runtime */
    struct thread_slot *slot;
    unsigned epoch, midway;
    bool inside;            /* it runs a share of a regulated call */
    int enclosures;         /* target and teams constructs that it is within */
    struct runtime *routed; /* whose hook has led to the wrapper that is about to run, or NULL */
    struct held_clauses clauses;
};

extern _Thread_local struct thread_self self;

/* Every team that there has been. Follow the links without a lock. */
extern struct team *_Atomic all_teams;

/* Returns NULL if there is no memory. */
struct team *team_create(struct runtime *runtime);

/* The calling thread's team in that runtime, or NULL if it has none yet. */
static inline struct team *team_find(const struct runtime *runtime)
{
    struct team *team = self.teams;
    while (team && team->runtime != runtime)
        team = team->next_of_thread;
    return team;
}

/* The entry of the seat's thread, or NULL if that has ended. */
static inline struct thread_entry *team_slot_entry(const struct thread_slot *slot)
{
    struct thread_entry *entry = slot->entry;
    return entry && entry->tid == slot->tid ? entry : NULL;
}

/* Makes sure of that many seats. */
bool team_add_slots(struct team *team, int count);

/* Has every share of the next real call take its seat again, and attend to pinning and sampling. */
void team_new_epoch(struct team *team);

void team_set_waits(struct team *team, enum waits waits);

/* The seat's own thread takes over what carried shares have left there, or leaves its own for them. */
void team_load_fp_state(struct thread_slot *slot);
void team_save_fp_state(struct thread_slot *slot);

/* Each real thread calls these around its share. */
void team_share_begin(struct team *team);
void team_share_end(void);

static inline void team_set_code(struct team *team, void *code, void *data)
{
    if (team->launch.code != code || team->launch.data != data) {
        team->launch.code = code;
        team->launch.data = data;
    }
}

/* Runs an empty region on a real team, bound as the call is: its threads take their seats, and then wait as
 * asked. */
void team_prime_pool(struct team *team, int size, enum waits waits);

/* The calling thread is about to use the runtime unregulated, which may change its pool of workers. */
void team_forget_pool(const struct runtime *runtime);

/* Forgets the parent's teams and threads in a forked child. */
void team_after_fork(void);

#endif
