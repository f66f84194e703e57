/* How the daemon's two threads share the scheduler state. The scheduler thread serves programs and
 * supervisors, and never waits for a disk or a client. The main thread serves the queue and its clients.
 *
 * The state is in parts, each declared by the module that owns it: config, user_table, program_table,
 * job_table, other_load and core_totals. One mutex, the state lock, guards them all. The scheduler thread
 * holds it except while it waits for events, so the main thread must not block while holding it. */
#pragma once

#include "libregul/base/util.h"

/* The period of the scheduler's measurements while there is work. */
#define TICK_NS (250 * REGUL_MS)

enum thread {
    MAIN_THREAD,
    SCHEDULER_THREAD,
};

/* An epoll event points at one of these. It is the first member of struct program and of struct job. */
enum source {
    SOURCE_LISTENER,
    SOURCE_WAKE,
    SOURCE_STOP,
    SOURCE_PROGRAM,
    SOURCE_JOB,
};

/* These are constant after state_open. Each thread polls its own eventfd in state_wake_fds. */
extern int state_epoll_fd, state_wake_fds[2];

/* When the scheduler thread last woke. Only that thread uses it. */
extern int64_t scheduler_now_ns;

/* Maps the CPUs and opens the descriptors, before the second thread starts. Returns 0 or -errno. */
int state_open(void);

void state_lock(void);
void state_unlock(void);

/* Makes a thread go round its loop again. It needs no lock. */
void state_wake(enum thread thread);

/* Adds a descriptor to the scheduler's epoll set, or removes it if source is NULL. */
bool state_watch(int fd, enum source *source);
void state_close_watched(int fd);
