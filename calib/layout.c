#include "calib/layout.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <unistd.h>

#include "libregul/base/util.h"

static void read_caches(hwloc_topology_t topology, struct calib_layout *layout)
{
    static const hwloc_obj_type_t levels[CALIB_CACHE_LEVELS] = {
        HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L5CACHE};
    for (int level = 0; level < CALIB_CACHE_LEVELS; level++) {
        hwloc_obj_t cache = hwloc_get_obj_by_type(topology, levels[level], 0);
        if (!cache || !cache->attr->cache.size)
            return;
        layout->cache_bytes[layout->cache_levels++] = cache->attr->cache.size;
        for (layout->last_level_bytes = 0; cache; cache = cache->next_cousin)
            layout->last_level_bytes += cache->attr->cache.size;
    }
}

/* Appends to cpu_order the CPUs that hwloc picks for this many threads, and removes them from unplaced. */
static void place(hwloc_topology_t topology, int threads, cpu_set_t *unplaced, struct calib_layout *layout)
{
    hwloc_cpuset_t sets[CPU_SETSIZE] = {0};
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    hwloc_distrib(topology, &root, 1, sets, threads, INT_MAX, 0);
    for (int i = 0; i < threads; i++) {
        int cpu = sets[i] ? hwloc_bitmap_first(sets[i]) : -1;
        if (cpu >= 0 && CPU_ISSET(cpu, unplaced)) {
            layout->cpu_order[layout->machine.cpus - CPU_COUNT(unplaced)] = cpu;
            CPU_CLR(cpu, unplaced);
        }
        hwloc_bitmap_free(sets[i]);
    }
}

static void order_cpus(hwloc_topology_t topology, struct calib_layout *layout)
{
    cpu_set_t unplaced = layout->machine.allowed;
    for (int threads = 1; threads < layout->cores; threads *= 2)
        place(topology, threads, &unplaced, layout);
    place(topology, layout->cores, &unplaced, layout);
    int placed = layout->machine.cpus - CPU_COUNT(&unplaced);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &unplaced))
            layout->cpu_order[placed++] = cpu;
}

static int count(hwloc_topology_t topology, hwloc_obj_type_t type, int unknown)
{
    int found = hwloc_get_nbobjs_by_type(topology, type);
    return found > 0 ? found : unknown;
}

int calib_layout_read(struct calib_layout *layout)
{
    *layout = (struct calib_layout){.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    int result = regul_machine_read(&layout->machine);
    if (result < 0)
        return result;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0)
        return -ENOMEM;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (allowed && hwloc_topology_load(topology) == 0) {
        hwloc_cpuset_from_glibc_sched_affinity(topology, allowed, &layout->machine.allowed,
                                               sizeof(cpu_set_t));
        hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
        layout->packages = count(topology, HWLOC_OBJ_PACKAGE, 1);
        layout->nodes = count(topology, HWLOC_OBJ_NUMANODE, 1);
        layout->cores = MIN(count(topology, HWLOC_OBJ_CORE, layout->machine.cpus), layout->machine.cpus);
        read_caches(topology, layout);
        order_cpus(topology, layout);
    } else {
        result = -EIO;
    }
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
    return result;
}
