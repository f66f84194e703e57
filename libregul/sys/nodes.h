/* The NUMA node of a CPU and of a page. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

struct regul_nodes {
    int count, first; /* a kernel without NUMA has one node, 0 */
    int16_t of_cpu[CPU_SETSIZE];
};

void regul_nodes_read(struct regul_nodes *nodes);

/* Finds where a process's pages are now, with one system call. A page that is not mapped gets -1. */
void regul_nodes_locate(const struct regul_nodes *nodes, pid_t pid, size_t count, const uintptr_t *addresses,
                        int *found);
