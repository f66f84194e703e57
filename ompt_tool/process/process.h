/* State that the whole library shares. Nothing is set up before the first parallel region or the start of
 * MPI, so a program with neither pays nothing. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "libregul/config/settings.h"
#include "libregul/policy/model.h"
#include "libregul/store/region_stats.h"
#include "libregul/sys/machine.h"

/* control/lifecycle.c writes this before it lets the first region be regulated. Any thread may then read it.
 */
extern struct process {
    struct regul_settings settings;
    const struct regul_model *model; /* NULL unless its counter can be read */
    bool times_every_call;           /* 'regul mem' needs the start and end of each */
    uint64_t shuffle_seed;           /* REGUL_SHUFFLE, or 0 */
    struct regul_process_stats *stats;
} process;

/* The CPUs that the process may use. After the start only resources.h changes it. Any thread may read it
 * without the lock. */
extern struct regul_machine process_machine;

/* control/monitor.c writes this, once lifecycle.c has set it up. borrowing.c sets "confined", and the
 * recorder the last field. Any thread may read it. */
extern struct system_state {
    atomic_bool contended; /* other programs compete for the cores */
    atomic_int free_cores; /* the cores that they leave, while they compete */
    _Atomic int64_t contended_since_ns;
    atomic_bool confined; /* a team keeps to its rank's part of the node, so other ranks are no competitors */
    atomic_bool disabled; /* by 'regul disable' */
    atomic_bool recorded; /* the runtime's own waits are to be seen, so regul must not replace them unasked */
} system_state;

/* Set for good when regul would be in the program's way. No call is regulated from then on, no thread is
 * pinned, and regul starts no thread. control/withdraw.h undoes what is still in force. */
extern atomic_bool process_stood_down;

#define INSTALLED_A_FILTER "the program installed a seccomp filter"

/* Sets that flag, and tells the summary. The reason completes "because ...". It makes no system call. */
void process_stand_down(const char *reason);

/* Serializes new statistics entries, and changes to process_machine or a struct runtime. */
extern pthread_mutex_t process_lock;

/* Leaves a note for the summary, unless there is one already. */
void process_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The program can see errno and the floating-point flags. Save them around work that may change either. For
 * work that makes system calls, see system_calls.h. */
struct caller_state {
    uint64_t fp_mode;
    int error;
};
struct caller_state caller_save(void);
void caller_restore(struct caller_state state);
