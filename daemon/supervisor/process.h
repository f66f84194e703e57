/* Reads and signals a process through a descriptor of its /proc folder, which is safe against pid reuse. Also
 * adjusts the caller's own scheduling and limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_status {
    char name[64];
    char state; /* as ps shows it */
    pid_t parent;
    int threads;
    int64_t cpu_ns, reaped_cpu_ns; /* its own, and that of the children that it has waited for */
    int64_t resident_bytes;
    int64_t started_ns; /* on CLOCK_BOOTTIME */
};

/* Returns the descriptor, or -1. */
int process_open(pid_t pid);

/* Both return false once the process has been reaped. */
bool process_read(int fd, struct process_status *status);
bool process_signal(int fd, int signal);

/* Asks the kernel to run the calling thread as soon as it wakes. The thread gets real-time priority if that
 * is permitted, but only while it uses less than a tenth of a core, so that flooding it cannot starve the
 * machine. One thread of a process calls this each time round its loop. Children do not inherit it. */
void process_keep_low_latency(void);

/* Lifts the soft limit on open files to the hard one, and returns what it was. */
int64_t process_raise_file_limit(void);
