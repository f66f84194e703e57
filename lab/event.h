/* Parses and lists event names. A name is a kernel event, a PAPI preset, a native event or "tsc". It may end
 * in :u, :k or :uk for user and kernel mode, and in :duration or :occurrences. */
#pragma once

#include "lab/preset.h"

#define LAB_TSC "tsc"
#define LAB_PROBLEM_SIZE 640 /* for an error message to the user */
#define LAB_NEAREST_SIZE (3 * REGUL_EVENT_NAME_SIZE + 8)

enum lab_source {
    LAB_FROM_SOFTWARE,
    LAB_FROM_CLOCK,
    LAB_FROM_GENERIC,
    LAB_FROM_PRESET,
    LAB_FROM_NATIVE,
};

enum lab_unit {
    LAB_EVENTS,
    LAB_NANOSECONDS,
    LAB_BYTES,
};

struct lab_event {
    char name[REGUL_EVENT_NAME_SIZE];
    enum lab_unit unit;
    bool mode_chosen; /* the name selects a mode; otherwise both are counted, if permitted */
    bool clock;       /* a clock counts in both modes, whichever is selected */
    bool kernel_only; /* the event never occurs in user mode */
    int count;        /* the number of terms, which is 0 for the time-stamp counter */
    struct lab_term terms[LAB_MAX_TERMS];
};

/* Returns 0, -ENXIO for an unknown name, or another -errno for an event that this CPU cannot count. */
int lab_event_parse(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE]);

/* Like lab_event_parse, but the message for an unknown name suggests similar names. */
bool lab_event_find(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE]);

/* Visits every name that one source knows, whether or not this machine can count it. */
void lab_event_list(enum lab_source source, calib_native_visitor *visit, void *context);

/* Writes the three known names that are closest in spelling to the given one, as "a, b and c". */
void lab_event_nearest(const char *name, char text[static LAB_NEAREST_SIZE]);

/* Formats an error message into problem, and returns false. */
bool lab_fail(char problem[static LAB_PROBLEM_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));
