/* Samples every program that regul starts after collector_start, with its children. A background thread
 * drains the samples, and owns the collector until collector_stop returns. */
#pragma once

#include <pthread.h>

#include "libregul/mem/sampler.h"
#include "memory/attribution.h"

/* It is prime, so that it does not fall in step with a loop over a few arrays. */
#define FAULT_PERIOD 31

struct collector {
    struct regul_sampler sampler;
    struct attribution attribution;
    enum regul_source_kind source; /* of access samples: PEBS, IBS, the clock, or FAULTS for none */
    unsigned accesses;             /* the kinds of access that the PMU samples */
    const char *no_hardware;       /* why the PMU is not used, or NULL if it is */
    uint64_t lost, throttles;
    bool all_faults;           /* however fast they come */
    int64_t faults_paid_ns;    /* the time until which the faults so far have used up their allowance */
    bool samples_some_faults;  /* they have come too fast, so from then on only one in FAULT_PERIOD counts */
    bool must_stop_all_faults; /* the event that samples each of them still runs */
    pthread_t thread;
    int stop_fd;
};

struct collector_options {
    uint64_t period; /* the PMU's sampling period, or 0 for the default */
    bool no_hardware, all_faults;
};

/* On failure it prints a message and returns NULL. */
struct collector *collector_start(const struct collector_options *options);

/* Drains the last samples. Returns false if the thread ran out of memory, which it has already reported. */
bool collector_stop(struct collector *collector);

void collector_free(struct collector *collector);
