/* Without hwloc each CPU counts as a core, and all share one cache. */
#include "daemon/sched/cpumap.h"
#include "libregul/sys/machine.h"

struct cpumap host_cpus;

int cpumap_read_host(void)
{
    struct regul_machine machine;
    int error = regul_machine_read(&machine);
    if (error)
        return error;
    host_cpus = (struct cpumap){.usable_cores = machine.usable};
    for (int number = 0; number < CPUMAP_MAX; number++)
        if (CPU_ISSET(number, &machine.allowed)) {
            int index = host_cpus.count++;
            host_cpus.cpus[index] = (struct cpumap_cpu){.number = number, .core = index};
        }
    return 0;
}

void cpumap_neighbours(const struct cpumap *map, int index, cpu_set_t *cpus)
{
    (void)index;
    CPU_ZERO(cpus);
    for (int i = 0; i < map->count; i++)
        CPU_SET(map->cpus[i].number, cpus);
}
