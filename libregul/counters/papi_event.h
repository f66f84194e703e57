/* Counts the calling thread's events through PAPI, which is loaded at the first use. PAPI can run only one
 * event set on a thread, so every call fails with -EBUSY once the program itself uses PAPI. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct regul_papi_event {
    int set;
    long long at_start;
    int canary_fd; /* opened after PAPI's hidden descriptors: if the program closed it, it closed those too */
    ino_t canary_inode;
};

/* These return -errno on failure: -ELIBACC without PAPI, -ENXIO for an event that it does not know, and
 * -EBADF if the program has closed descriptors, which are then left alone. */
int regul_papi_event_open(struct regul_papi_event *event, const char *name);
int regul_papi_event_start(struct regul_papi_event *event);
int64_t regul_papi_event_stop(struct regul_papi_event *event);
void regul_papi_event_close(struct regul_papi_event *event);

/* Drops what belongs to the parent, in a forked child. The event may be NULL. */
void regul_papi_event_forget(struct regul_papi_event *event);

/* Describes the preset with that number, in a PAPI_event_info_t. Returns false if there is none. */
struct event_info;
bool regul_papi_preset(int index, struct event_info *info);

/* Returns NULL if PAPI can count this CPU's events, or else why not. */
const char *regul_papi_cpu_problem(void);
