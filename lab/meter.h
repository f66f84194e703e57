/* Counts one event for a command, a running process or the whole machine, through perf_event_open. */
#ifndef REGUL_LAB_METER_H
#define REGUL_LAB_METER_H

#include <sys/types.h>

#include "lab/count.h"
#include "lab/group.h"

/* Threads and processes that start later are included. */
struct lab_target {
    enum {
        LAB_NEXT_COMMAND, /* whatever the calling thread's children execute */
        LAB_PROCESS,      /* with the threads and descendants that it has */
        LAB_MACHINE,
    } kind;
    pid_t pid;
    struct lab_group *group; /* for a command, or NULL. Read it before its meters */
};

struct lab_meter {
    struct lab_event event; /* as it is counted: if kernel mode was refused, its name has gained ":u" */
    bool narrowed;          /* in that way */
    struct lab_tap {
        int fd, term;
        int slot; /* in the group, or 0 */
        struct regul_kernel_reading last;
    } * taps;
    size_t tap_count;
    struct lab_group *group;
    uint64_t last_tick;
};

/* On failure the problem names the permission or the hardware that is missing, and nothing is left open. */
bool lab_meter_open(struct lab_meter *meter, const struct lab_event *event, struct lab_target target,
                    char problem[static LAB_PROBLEM_SIZE]);

/* Tries the event on a command, or on the machine if it knows no process, and narrows it as a meter would. */
bool lab_meter_try(struct lab_event *event, char problem[static LAB_PROBLEM_SIZE]);

/* Returns what was counted since the last reading. */
struct lab_count lab_meter_read(struct lab_meter *meter);

/* It may be zeroed, or closed already. */
void lab_meter_close(struct lab_meter *meter);

/* Whether the event belongs to a socket or a memory controller, and so to no process. */
bool lab_counts_sockets(const struct lab_event *event);

#endif
