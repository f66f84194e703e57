/* Counts one event for a command, a running process or the whole machine, through perf_event_open. */
#pragma once

#include <sys/types.h>

#include "lab/count.h"
#include "lab/group.h"
#include "libregul/sys/core_kinds.h"

/* What to count. Threads and processes that it starts later are included. */
struct lab_target {
    enum {
        LAB_NEXT_COMMAND, /* the programs that the calling thread's children execute */
        LAB_PROCESS,      /* with its existing threads and descendants */
        LAB_MACHINE,
    } kind;
    pid_t pid;
    struct lab_group *group; /* for a command, or NULL; read the group before its meters */
};

struct lab_meter {
    struct lab_event event; /* the event as it is really counted */
    bool user_only;         /* kernel mode was refused, so ":u" was appended to the event's name */
    struct lab_counter {
        int fds[REGUL_MAX_CORE_KINDS]; /* several for a thread's generic event on a hybrid CPU */
        int fd_count, term;
        int slot; /* the index in the group, or 0 if it is read on its own */
        struct regul_kernel_reading last;
    } * counters;
    size_t counter_count;
    struct lab_group *group;
    struct regul_core_kinds kinds;
    uint64_t last_tick;
};

/* On failure the problem names the permission or the hardware that is missing, and nothing is left open. */
bool lab_meter_open(struct lab_meter *meter, const struct lab_event *event, struct lab_target target,
                    char problem[static LAB_PROBLEM_SIZE]);

/* Tests whether a meter can be opened for the event, and updates the event as that meter would count it. */
bool lab_meter_try(struct lab_event *event, char problem[static LAB_PROBLEM_SIZE]);

/* Returns what was counted since the last reading. */
struct lab_count lab_meter_read(struct lab_meter *meter);

/* Also accepts a meter that is zeroed or already closed. */
void lab_meter_close(struct lab_meter *meter);

/* Whether this is an uncore event, which counts for a socket or a memory controller and not a process. */
bool lab_counts_sockets(const struct lab_event *event);
