/* An event as users name it: one of the kernel's, one of PAPI's presets or native events, or "tsc". It may
 * end in :u, :k or :uk for the mode, and in :duration or :occurrences. */
#ifndef REGUL_LAB_EVENT_H
#define REGUL_LAB_EVENT_H

#include "lab/preset.h"

#define LAB_TSC "tsc"
#define LAB_PROBLEM_SIZE 640 /* a whole sentence or two for the user */

enum lab_unit {
    LAB_EVENTS,
    LAB_NANOSECONDS,
    LAB_BYTES,
};

struct lab_event {
    char name[REGUL_EVENT_NAME_SIZE];
    enum lab_unit unit;
    bool mode_chosen; /* otherwise it counts both modes where that is allowed */
    bool clock;       /* it runs in both modes, whichever is chosen */
    bool kernel_only; /* it never happens in user mode */
    int count;        /* of terms. The time-stamp counter has none */
    struct lab_term terms[LAB_MAX_TERMS];
};

/* Returns 0, or else -ENXIO for an unknown name and another -errno for one that this CPU cannot count. */
int lab_event_parse(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE]);

/* Like lab_event_parse, and the problem of an unknown name gives the nearest known ones. */
bool lab_event_find(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE]);

/* Writes a problem and returns false. */
bool lab_fail(char problem[static LAB_PROBLEM_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
