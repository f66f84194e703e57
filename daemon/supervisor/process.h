/* A process, held by its folder in /proc. The descriptor never comes to mean another process, as a pid can.
 */
#ifndef REGUL_DAEMON_SUPERVISOR_PROCESS_H
#define REGUL_DAEMON_SUPERVISOR_PROCESS_H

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

/* Asks the kernel to run the calling thread as soon as it wakes: in real time if it may, and while it uses
 * less than a tenth of a core, so that nobody can turn it against the machine. One thread of a process calls
 * it each time round its loop. Children inherit nothing of it. */
void process_stay_prompt(void);

/* Lifts the soft limit on open files to the hard one, and returns what it was. */
int64_t process_allow_many_files(void);

#endif
