/* A set of sampling events, whose records are read in time order. It starts zeroed. Failures return
 * -errno and set regul_mem_error(). */
#pragma once

#include <poll.h>

#include "libregul/mem/records.h"

enum regul_scope {
    REGUL_SCOPE_THREAD,
    REGUL_SCOPE_FAMILY,   /* and the threads and processes that it starts later */
    REGUL_SCOPE_PROGRAMS, /* like FAMILY, but each process only once it has called exec */
};

struct regul_stream {
    int fd, leader_fd;
    struct regul_ring ring;
    uint64_t next_ns;
};

struct regul_sampler {
    struct regul_stream *streams;
    size_t count;
    struct pollfd *polled;
    struct regul_stream **queue;
    bool machine_wide; /* IBS before Linux 6.2 follows no thread, so other programs' samples arrive too */
    bool kernel_faults_hidden; /* because permission is missing */
};

/* Opens a source's events, stopped, for a thread or, with 0, for the caller. A failure adds none. */
int regul_sampler_add(struct regul_sampler *sampler, const struct regul_source *source, pid_t thread,
                      enum regul_scope scope);

/* Maps a buffer for each event, after the last is added. They are smaller if so much cannot be locked. */
int regul_sampler_map(struct regul_sampler *sampler, size_t bytes);

int regul_sampler_enable(struct regul_sampler *sampler, bool enable);

/* Stops the events that sample page faults with that period. They start again in a process that calls exec.
 */
void regul_sampler_stop_faults(struct regul_sampler *sampler, uint64_t period);

/* Sleeps until a buffer is half full or the time has passed. Returns false if stop_fd can be read. */
bool regul_sampler_wait(struct regul_sampler *sampler, int stop_fd, int timeout_ms);

/* Visits the records from before a time. If visit returns false, that record and later ones stay. */
void regul_sampler_drain(struct regul_sampler *sampler, uint64_t until_ns,
                         bool (*visit)(void *context, const struct regul_perf_record *record), void *context);

uint64_t regul_stream_lost(const struct regul_stream *stream);

void regul_sampler_close(struct regul_sampler *sampler);
