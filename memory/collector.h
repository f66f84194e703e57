/* Samples every program that regul starts from now on, with their children, and drains the samples in a
 * thread. */
#ifndef REGUL_MEMORY_COLLECTOR_H
#define REGUL_MEMORY_COLLECTOR_H

#include <pthread.h>

#include "libregul/mem/sampler.h"
#include "memory/attribution.h"

struct collector {
    struct regul_sampler sampler;
    struct attribution attribution;
    enum regul_source_kind source; /* of the accesses: PEBS, IBS, the clock, or FAULTS if there is none */
    unsigned accesses;             /* that the hardware samples */
    const char *no_hardware;       /* why it samples none */
    uint64_t lost, throttles;
    pthread_t thread;
    int stop_fd;
};

struct collector_options {
    uint64_t period; /* of the hardware, or 0 */
    bool no_hardware;
};

/* Returns NULL after a message. */
struct collector *collector_start(const struct collector_options *options);

/* Takes the last samples. Returns false if memory ran out, which has been said. */
bool collector_stop(struct collector *collector);

void collector_free(struct collector *collector);

#endif
