#include "daemon/sched/cpumap.h"

#include <errno.h>
#include <hwloc.h>
#include <stdbool.h>

#include "libregul/sys/machine.h"

struct cpumap host_cpus;

static hwloc_obj_t last_cache(hwloc_obj_t pu)
{
    hwloc_obj_t found = NULL;
    for (hwloc_obj_t above = pu; above; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type) || (!found && above->type == HWLOC_OBJ_PACKAGE))
            found = above;
    return found;
}

/* hwloc lists CPUs that share a core, cache or node next to each other, so each is compared with the last. */
int cpumap_read(struct cpumap *map, const char *description, const cpu_set_t *allowed)
{
    hwloc_topology_t topology;
    map->count = 0;
    if (hwloc_topology_init(&topology) < 0)
        return -EINVAL;
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    bool loaded = (!description || hwloc_topology_set_synthetic(topology, description) == 0) &&
                  hwloc_topology_load(topology) == 0;
    hwloc_obj_t previous = NULL;
    for (hwloc_obj_t pu = NULL; loaded && (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
        if (pu->os_index >= CPUMAP_MAX || (allowed && !CPU_ISSET(pu->os_index, allowed)))
            continue;
        int index = map->count++;
        struct cpumap_cpu *cpu = &map->cpus[index];
        *cpu = (struct cpumap_cpu){(int)pu->os_index, index, index, index};
        /* A virtual machine may give each CPU a cache of its own, which lies between it and its core. */
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
        if (previous && core && core == hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, previous))
            cpu->core = cpu[-1].core;
        if (previous && last_cache(pu) == last_cache(previous))
            cpu->cache = cpu[-1].cache;
        if (previous && hwloc_bitmap_isequal(pu->nodeset, previous->nodeset))
            cpu->node = cpu[-1].node;
        previous = pu;
    }
    hwloc_topology_destroy(topology);
    return map->count ? 0 : -EINVAL;
}

int cpumap_read_host(void)
{
    struct regul_machine machine;
    int error = regul_machine_read(&machine);
    if (error)
        return error;
    host_cpus.usable_cores = machine.usable;
    if (cpumap_read(&host_cpus, NULL, &machine.allowed) == 0)
        return 0;
    for (int number = 0; number < CPUMAP_MAX; number++)
        if (CPU_ISSET(number, &machine.allowed)) {
            int index = host_cpus.count++;
            host_cpus.cpus[index] = (struct cpumap_cpu){.number = number, .core = index};
        }
    return 0;
}

void cpumap_neighbours(const struct cpumap *map, int index, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (const struct cpumap_cpu *cpu = map->cpus; cpu < map->cpus + map->count; cpu++)
        if (cpu->cache == map->cpus[index].cache && cpu->node == map->cpus[index].node)
            CPU_SET(cpu->number, cpus);
}
