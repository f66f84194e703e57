/* The events that a calibration compares. It counts them all and keeps one. */
#pragma once

#include <sched.h>

#include "libregul/policy/model.h"

#define CALIB_MAX_USER_EVENTS 16
#define CALIB_MAX_EVENTS (CALIB_MAX_USER_EVENTS + 8)

struct calib_events {
    int count;
    bool generic; /* none of the CPU's own candidates counts, so the kernel's generic events were added */
    struct calib_event {
        char name[REGUL_EVENT_NAME_SIZE];
        char kernel_name[REGUL_EVENT_NAME_SIZE]; /* the same event for use without PAPI, or "" */
        bool by_kernel_name;                     /* PAPI cannot count it, or must not */
    } at[CALIB_MAX_EVENTS];
};

/* The name to open a counter with. */
static inline const char *calib_event_counter(const struct calib_event *event)
{
    return event->by_kernel_name ? event->kernel_name : event->name;
}

/* Adds an event that can be opened, unless it is already listed. Returns 0, or an error code for
 * regul_counter_error. */
int calib_events_add(struct calib_events *events, const char *name);

/* Adds this CPU's candidates that respond to memory traffic, or if there are none, the generic events that
 * do. Returns 0 if there is any, or else the error code that best says why not. */
int calib_events_add_candidates(struct calib_events *events);

/* Removes from a set the CPUs on which an event does not count. Returns whether there were any. */
bool calib_events_limit_cpus(const struct calib_events *events, cpu_set_t *cpus);
