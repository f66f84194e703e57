/* The kernel's event sources, as sysfs describes them. Tests supply a tree in $REGUL_ROOT. */
#pragma once

#include <dirent.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#define REGUL_PMU_FOLDER "bus/event_source/devices"

/* $REGUL_ROOT/sys if there is one, and otherwise /sys. */
void regul_sysfs_root(char *path, size_t size);

/* Reads a file, given its path below that root, without its last newline. */
bool regul_sysfs_read(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Reads the start of $REGUL_ROOT/proc/NAME if there is one, and otherwise of /proc/NAME. */
bool regul_procfs_read(char *text, size_t size, const char *name);

/* Reads a list such as "0-3,8". */
bool regul_sysfs_list(cpu_set_t *set, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Opens the folder whose entries are the sources, or returns NULL. */
DIR *regul_pmu_list(void);

/* Resets attr and sets the source's type. Returns false if there is no such source. */
bool regul_pmu_attr(const char *pmu, struct perf_event_attr *attr);

/* Applies terms such as "event=0xcd,umask=0x1,edge". Returns false if one is unknown or does not fit. */
bool regul_pmu_terms(const char *pmu, const char *terms, struct perf_event_attr *attr);

/* Resets attr and fills it in for an event that the source lists. */
bool regul_pmu_event(const char *pmu, const char *event, struct perf_event_attr *attr);

/* The CPUs on which the source's events are opened: those that it names, or all that are online. */
void regul_pmu_cpus(const char *pmu, cpu_set_t *cpus);
