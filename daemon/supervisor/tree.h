/* Stops, continues and measures all descendants of the calling process, which must be a subreaper so that
 * orphans stay among them. No signal goes to a reused pid. If the caller dies, even by SIGKILL, the kernel
 * continues whatever it had stopped. Not thread-safe. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Names the caller's child that leads a process group, so that one signal stops most of the tree. Give 0 once
 * that child is reaped, since its number may then be used again. */
void tree_set_leader(pid_t pid);

/* Returns false if a process has not stopped yet. It could still fork, so the caller must call again. */
bool tree_stop(void);

void tree_continue(void);

void tree_signal(int signal);

/* Sets the affinity of every thread. */
void tree_move(const cpu_set_t *cpus);

struct tree_usage {
    int64_t cpu_ns; /* including that of the processes that have ended */
    int64_t resident_bytes;
    bool active; /* a process is runnable, or waits for a disk */
};
struct tree_usage tree_measure(void);

/* The resident memory of the processes that tree_measure found, with each shared page divided among its
 * users. */
int64_t tree_proportional_bytes(void);
