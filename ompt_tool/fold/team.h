/* The state of folding for one master, that is, one thread that starts regions in one runtime. Teams are
 * reused and never freed, so a late carrier or the monitor may always read one. */
#pragma once

#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/pool.h"
#include "ompt_tool/fold/team_memory.h"
#include "ompt_tool/fold/turns.h"
#include "ompt_tool/fold/turns_barrier.h"

#define INLINE_ARGUMENTS 12

/* What every share reads when it begins. The master writes a field only when its value changes, so that the
 * line stays in the workers' caches. */
struct launch {
    _Alignas(64) void *first_word; /* GOMP_parallel_reductions reads this through the data pointer */
    void *code, *data;
    unsigned epoch;          /* changes when the threads must check their slots, pinning and sampling */
    atomic_uint wait_change; /* a serial number and an enum waits, once the waits have changed in mid-call */
    _Atomic uint64_t released; /* see struct carrier_group. A carrier then gets the code along with it */
    int argument_count;
    void *const *arguments;
    void *inline_arguments[INLINE_ARGUMENTS];
};

/* Flags for how the program starts a region. */
enum {
    FORM_BINDING = 7, /* these bits hold its proc_bind clause, as both runtimes number them, or 0 */
    FORM_TASK_REDUCTIONS = 8,
    FORM_OMPT = 16 /* regul only gets a callback, and can change neither the team's size nor its code */
};

/* How the current call runs. Only the master writes it. The monitor reads the atomic fields. */
struct call {
    _Alignas(64) _Atomic enum regul_way way;
    _Atomic int cores;
    _Atomic bool forced; /* the user or the launcher has fixed the cores */
    unsigned form;
    int binding;       /* its proc_bind clause if that differs from the runtime's policy, or else 0 */
    int size;          /* of the real team, once it has started */
    unsigned barriers; /* that the master has reached, or in a carried call its first superstep */
    bool running;
    bool alone;      /* a real team of one, which uses no slots */
    bool open_ended; /* GOMP_parallel_end will end it */
    bool sampled;    /* the shares read the model's counter */
    clockid_t sample_clock;
};

/* The progress of a carried call, for carry.c and home.c. The carriers, the workers and the monitor share the
 * atomic fields. The master writes the others between calls, unless they say otherwise. */
struct carry {
    /* A superstep lasts from one barrier to the next. Its number is odd, and goes on across calls, but it is
     * even while the call has a real team. Workers do not read this line on their usual path. */
    _Alignas(64) atomic_uint superstep;
    atomic_uint serial;        /* of the running or the next call */
    atomic_uint open_serial;   /* equals serial while a call runs */
    atomic_bool announced;     /* from carry_prepare to carry_end */
    atomic_bool master_yields; /* share 0 has not arrived, but the master runs other shares */
    bool went_home;            /* in the last call */
    int carriers;
    int last_size;              /* of the last call, or 0 if that went home */
    int checked_size;           /* so many slots had live threads with usable stacks, */
    unsigned checked_epoch;     /* at this affinity_epoch */
    const char *_Atomic cause;  /* the function that sent a share home, or NULL */
    atomic_uint last_superstep; /* in which the shares went home, while the call has a real team */
    void *fork_context;         /* of the thread that starts the real team, which writes it */

    _Alignas(64) _Atomic uint64_t tickets;

    /* Every share reads these. The master writes one only when its value changes. */
    _Alignas(64) _Atomic int size;
    atomic_bool going_home; /* a thread is starting the real team, or has done so */
    bool sampled;
    uint64_t fp_mode; /* the master's, where the shares inherit it, without its flags */
    void (*body)(struct team *team, struct share *share);
    struct loop first_loop; /* of a combined construct. Its kind is 0 if there is none */

    struct carrier_group group;
};

/* The shares that each of several carriers runs. blocks.c owns it. The master writes it between calls, so a
 * carrier that is a call late may read any slot here, but cannot take its share. */
struct blocks {
    _Alignas(64) int count;
    short starts[MAX_TEAM + 1]; /* of each block in "slots", and the end of the last */
    struct thread_slot *slots[MAX_TEAM];
    bool called; /* a worker may be present, or have the mask of a carrier */
    /* Set when a needed worker blocks SIGSYS: the calls until the workers' signal masks are read again. */
    int blocked_calls;
    bool placed;
    unsigned placed_for; /* the value of mask_reads in struct pins */
    int master_cpu;      /* that the carriers keep off, or -1 */
    unsigned changes;    /* rises whenever the carriers are placed or called, which takes system calls */
    int timeouts;
    const char *obstacle; /* why the workers cannot carry, for good */
};

/* How the real threads wait. Only the master writes it. */
struct waiting {
    enum waits mode;
    int usual;     /* the program's own setting */
    bool spinning; /* idle workers may be spinning */
    /* Whether regul has ever changed the waits. Restoring them does not clear it, because libomp may keep the
     * changed block time until a later barrier. */
    atomic_bool changed;
};

struct team {
    struct launch launch;
    struct call call;
    struct carry carry;
    struct turns_barrier turns_barrier;
    /* For the even and the odd barrier intervals of a real call: the cores that its threads share at
     * turns_barrier, or 0 if they meet at the runtime's barrier. */
    _Alignas(64) atomic_int barrier_cores[2];
    struct runtime *runtime;
    struct team *next, *next_of_thread;
    _Atomic bool in_use; /* it has a master */
    _Alignas(64) struct waiting waiting;
    struct pins pins;
    struct team_memory memory;
    struct blocks blocks;
    struct pool pool;
};

/* Every team that there has been. Any thread may follow the list without a lock. */
extern struct team *_Atomic all_teams;

/* The calling thread's team in that runtime, or NULL if it has none yet. */
static inline struct team *team_find(const struct runtime *runtime)
{
    struct team *team = self.teams;
    while (team && team->runtime != runtime)
        team = team->next_of_thread;
    return team;
}

/* Adds a zeroed team to all_teams, marked as in use. See turns_init for the callback. */
void team_init(struct team *team, struct runtime *runtime, void (*preferred_cpus)(cpu_set_t *));

/* Makes the caller the team's master. team_watch_thread_exit must have succeeded. */
void team_attach(struct team *team);

/* Takes a key for thread-specific data. Call it early: for any but the first 32 keys, each worker would call
 * malloc, and so reserve an arena. */
void team_reserve_key(void);

/* Has the function called for each of the calling thread's teams when the thread ends. */
bool team_watch_thread_exit(void (*release)(struct team *));

/* Allocates slots until there are that many. */
bool team_add_slots(struct team *team, int count);

/* Makes each thread of the next real call register in its slot, and apply pinning and sampling. */
void team_new_epoch(struct team *team);

/* Sets how the threads wait, from the next call on. */
void team_set_waits(struct team *team, enum waits waits);

/* The same within a call. Each thread applies the change when it calls team_apply_wait_change. */
void team_change_waits_mid_call(struct team *team, enum waits waits);
void team_apply_wait_change(struct team *team);

/* The master calls this before a call, or at the barrier before that interval. So no thread reads the entry
 * that it changes. */
static inline void team_choose_barrier(struct team *team, unsigned interval, int cores)
{
    if (team->barrier_cores[interval % 2] != cores)
        team->barrier_cores[interval % 2] = cores;
}

/* A real thread calls this before a construct that may need the runtime's barrier. */
static inline void team_need_runtime_barrier(void)
{
    if (self.inside && self.slot)
        turns_barrier_rule_out(&self.slot->team->turns_barrier);
}

/* libomp hands the master's floating-point mode to the team at each fork, and takes it back at the end. */
static inline bool team_inherits_fp_mode(const struct team *team)
{
    return CPU_LIBOMP_HANDS_ON_FP_MODE && team->runtime->kind == REGUL_LIBOMP;
}

/* These copy the floating-point mode and the tile configuration between a slot and its real thread. */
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

/* Runs an empty region on a real team with the call's binding. Its threads register in their slots, and then
 * wait as asked. */
void team_prime_pool(struct team *team, int size, enum waits waits);

/* Primes the pool so that its workers can be called as carriers: they fall asleep, and their masks are known.
 */
void team_park_pool(struct team *team, int size);
bool team_is_parked(const struct team *team);

/* A thread calls this when it may change its signal mask. */
void team_note_signal_mask(void);

/* And this when it creates a task. The task may run at the region's last barrier, after team_share_end, and
 * change its thread's floating-point mode. */
void team_note_task(void);

/* libgomp ends the workers that a smaller team leaves out, and their successors start with the master's
 * floating-point mode. A carried call ends none, so this gives that mode to those slots. */
void team_renew_fp_modes(struct team *team, int first, int end);

/* Sends the workers that carry back to the runtime. Any thread may call it. */
void team_dismiss_carriers(struct team *team);

/* The master calls this before any real region. It also gives the workers their own masks back. */
void team_release_carriers(struct team *team);

/* Call it before the calling thread uses the runtime unregulated, which may change its pool of workers. */
void team_forget_pool(const struct runtime *runtime);

/* A real-time thread that spins is never preempted, so it must not share a CPU with the thread that it waits
 * for. These have regul stand down if a thread has such a policy. The caller's id may be given as 0. */
void team_check_policy(pid_t tid);
void team_check_all_policies(void);

/* The CPU time that the team's threads have used. Any thread may call it. */
int64_t team_cpu_time_ns(const struct team *team);

/* The program has set a thread's CPU mask. Pins each pinned team again, within its new CPUs. */
void team_repin_all(void);

/* Forgets the parent's teams and threads in a forked child. */
void team_after_fork(void);
