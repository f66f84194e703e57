/* One event, counted on the thread that opened it. The kernel counts the events that it has names for, and
 * PAPI any other. */
#pragma once

#include <sched.h>

#include "libregul/counters/kernel_event.h"
#include "libregul/counters/papi_event.h"

enum regul_counter_source {
    REGUL_COUNTER_CLOSED,
    REGUL_COUNTER_KERNEL,
    REGUL_COUNTER_PAPI,
};

struct regul_counter {
    enum regul_counter_source source;
    union {
        struct regul_kernel_event kernel;
        struct regul_papi_event papi;
    };
};

/* These return -errno on failure. Stopping returns the events since the start. */
int regul_counter_open(struct regul_counter *counter, const char *name);
int regul_counter_start(struct regul_counter *counter);
int64_t regul_counter_stop(struct regul_counter *counter);

/* Closing a closed counter does nothing. */
void regul_counter_close(struct regul_counter *counter);

/* Opens, starts, stops and closes an event. Returns 0 if that works, even if the PMU lacks the event. */
int regul_counter_try(const char *name);

/* Returns whether the event counts on only one kind of core of a hybrid CPU, and then sets cpus as
 * regul_core_kinds_limit does. A name for PAPI's CPU component is taken for a raw event. */
bool regul_counter_cpus(const char *name, cpu_set_t *cpus);

/* Says what a failure means, in words that can follow "cannot count EVENT: ". */
const char *regul_counter_error(int failure);
