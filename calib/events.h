/* The candidate events for measuring how busy the memory system is. Calibration tries all and keeps one. */
#pragma once

#include "libregul/policy/model.h"

#define CALIB_MAX_USER_EVENTS 16
#define CALIB_MAX_EVENTS (CALIB_MAX_USER_EVENTS + 8)

struct calib_events {
    int count;
    char name[CALIB_MAX_EVENTS][REGUL_EVENT_NAME_SIZE];
};

/* Returns the NULL-terminated list of candidates for a CPU id, as struct regul_fingerprint gives it. */
const char *const *calib_events_for(const char *cpu_id);

/* Adds an event, unless it is already listed. Returns 0, or an error code for regul_counter_error. */
int calib_events_add(struct calib_events *events, const char *name);

/* Adds this CPU's candidates that PAPI can count, or if there are none, the kernel's generic events. */
void calib_events_add_candidates(struct calib_events *events);
