#include "libregul/sys/nodes.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/sys/pmu.h"

void regul_nodes_read(struct regul_nodes *nodes)
{
    *nodes = (struct regul_nodes){0};
    cpu_set_t online, cpus;
    regul_sysfs_list(&online, "devices/system/node/online");
    for (int node = CPU_SETSIZE; node-- > 0;) {
        if (!CPU_ISSET(node, &online))
            continue;
        nodes->first = node;
        regul_sysfs_list(&cpus, "devices/system/node/node%d/cpulist", node);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &cpus))
                nodes->of_cpu[cpu] = (int16_t)node;
    }
    nodes->count = MAX(CPU_COUNT(&online), 1);
}

void regul_nodes_locate(const struct regul_nodes *nodes, pid_t pid, size_t count, const uintptr_t *addresses,
                        int *found)
{
    bool answered = nodes->count > 1 && syscall(SYS_move_pages, pid, count, addresses, NULL, found, 0) == 0;
    for (size_t i = 0; i < count; i++)
        found[i] = answered ? MAX(found[i], -1) : nodes->count == 1 ? nodes->first : -1;
}
