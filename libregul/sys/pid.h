/* Reads and signals a process through a descriptor of its /proc folder, which is safe against pid reuse. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct regul_pid_status {
    char name[64];
    char state; /* as ps shows it */
    pid_t parent;
    int threads;
    int64_t cpu_ns, reaped_cpu_ns; /* its own, and that of the children that it has waited for */
    int64_t resident_bytes;
    int64_t started_ns; /* on CLOCK_BOOTTIME */
};

/* Returns the descriptor, or -1. */
int regul_pid_open(pid_t pid);

/* Returns false once the process has been reaped. */
bool regul_pid_read(int fd, struct regul_pid_status *status);

/* Whether all of the process's threads have ended. */
static inline bool regul_pid_has_ended(const struct regul_pid_status *status)
{
    return status->state == 'Z' && status->threads <= 1;
}

/* Whether this process may use pidfd_send_signal, which came with Linux 5.1. */
bool regul_pid_has_signal_call(void);

/* Sends a signal as kill does, and returns false once the process has been reaped. fd may also be a pidfd.
 * Without pidfd_send_signal, the signal names no sender, and the first process of a pid namespace ignores
 * SIGSTOP and SIGKILL. Not thread-safe. */
bool regul_pid_signal(int fd, pid_t pid, int signal);
