/* Reads CPU times, memory sizes, threads and child processes from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One CPU's line of /proc/stat. The times are in ticks of sysconf(_SC_CLK_TCK). */
struct regul_cpu_ticks {
    int cpu; /* below CPU_SETSIZE */
    int64_t user, nice, system, idle, iowait, irq, softirq;
};

/* Reads an open /proc/stat from its start. Returns a cursor for regul_proc_stat_next, or NULL on failure.
 * Not thread-safe: the text lies in a static buffer until the next call. */
const char *regul_proc_stat_read(int fd);

/* Parses the next CPU's line and advances the cursor. Returns false after the last. */
bool regul_proc_stat_next(const char **cursor, struct regul_cpu_ticks *ticks);

/* Returns one of the first fields of /proc/meminfo, such as "MemAvailable:", or -1 if it cannot be read. */
int64_t regul_meminfo_bytes(const char *field);

/* Returns a number from a process's status file, such as that of "VmSize", or -1. A pid of 0 stands for the
 * calling thread. */
int64_t regul_proc_status(pid_t pid, const char *field);

/* Returns how many threads the whole machine has, or -1. */
int64_t regul_proc_task_count(void);

/* The walks below stop and return false as soon as the visitor returns false. A process that has gone has
 * no threads and no children. Paths are relative to dir_fd, as for openat: with a descriptor of /proc/PID
 * and the path "task", a walk can never reach another process that has reused the pid. */
typedef bool regul_pid_visitor(pid_t id, void *context);

/* Visits the numbered entries of a folder: the processes in /proc, or the threads in a task folder. */
bool regul_proc_each_id(int dir_fd, const char *path, regul_pid_visitor *visit, void *context);

/* Visits the children of all threads in a task folder. It finds none without CONFIG_PROC_CHILDREN. */
bool regul_proc_each_child(int dir_fd, const char *tasks, regul_pid_visitor *visit, void *context);
