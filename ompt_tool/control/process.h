/* What holds for the whole process: its settings, its machine, and what the monitor last saw around it.
 * Nothing is set up before the first region, so a program without OpenMP pays nothing. */
#ifndef REGUL_TOOL_CONTROL_PROCESS_H
#define REGUL_TOOL_CONTROL_PROCESS_H

#include <pthread.h>
#include <stdatomic.h>

#include "libregul/config/settings.h"
#include "libregul/policy/model.h"
#include "libregul/sys/machine.h"
#include "ompt_tool/loader/runtime.h"

enum process_state {
    PROCESS_FRESH,
    PROCESS_STARTING,
    PROCESS_ON,
    PROCESS_OFF
};

struct process {
    _Atomic enum process_state state;
    struct regul_settings settings;
    struct regul_machine machine;
    const struct regul_model *model; /* NULL unless its counter can be read */
    double fork_ns;
    bool times_every_call; /* for a profiler */
    uint64_t shuffle_seed; /* REGUL_SHUFFLE, or 0 */
    struct regul_process_stats *stats;
    pthread_mutex_t lock; /* for the ledger and the survey */

    atomic_uint surveyed_generation;
    atomic_bool other_tool;

    /* The monitor writes these. */
    atomic_bool contended, disabled;
    atomic_int free_cores, waiting, granted_cores, jobs_running;
    _Atomic double daemon_max_slowdown_percent;
};

extern struct process process;

bool process_start(void);

static inline bool process_regulates(void)
{
    enum process_state state = atomic_load_explicit(&process.state, memory_order_acquire);
    return state == PROCESS_ON || (state == PROCESS_FRESH && process_start());
}

/* Looks at the objects that have been loaded, and studies the runtime if it is new. */
void process_survey(struct runtime *runtime);

/* A bound thread's mask is only a part of the process's CPUs. Each team adds what its threads have. */
void process_add_cpus(const cpu_set_t *cpus);

/* Leaves a note for the summary, unless there is one already. */
void process_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Around work that may use floating point or set errno, since the program can see both. */
struct caller_state {
    uint64_t fp_mode;
    int error;
};
struct caller_state caller_save(void);
void caller_restore(struct caller_state state);

#endif
