#include "daemon/sched/placement.h"

void placement_begin(struct placement *placement, const struct cpumap *map)
{
    *placement = (struct placement){.map = map};
    for (int i = 0; i < map->count; i++)
        placement->free_of_cache[map->cpus[i].cache]++;
}

static void take(struct placement *placement, int index, bool memory_bound)
{
    const struct cpumap_cpu *cpu = &placement->map->cpus[index];
    placement->taken[index] = true;
    placement->taken_of_core[cpu->core]++;
    placement->free_of_cache[cpu->cache]--;
    placement->bound_cache[cpu->cache] |= memory_bound;
    placement->bound_node[cpu->node] |= memory_bound;
}

/* Scores a CPU. An empty core counts most, then each preference in order, then the free CPUs in its cache. */
static int score(const struct placement *placement, const struct cpumap_cpu *cpu,
                 const bool preferences[static 4])
{
    int value = CPUMAP_MAX - placement->taken_of_core[cpu->core];
    for (int i = 0; i < 4; i++)
        value = 2 * value + preferences[i];
    return value * (CPUMAP_MAX + 1) + placement->free_of_cache[cpu->cache];
}

void placement_keep(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound)
{
    for (int i = 0; i < placement->map->count; i++) {
        if (!CPU_ISSET(i, cpus))
            continue;
        if (cores > 0 && !placement->taken_of_core[placement->map->cpus[i].core]) {
            take(placement, i, memory_bound);
            cores--;
        } else {
            CPU_CLR(i, cpus);
        }
    }
}

void placement_grow(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound)
{
    const struct cpumap *map = placement->map;
    int missing = cores - CPU_COUNT(cpus);
    if (missing <= 0)
        return;
    bool own_core[CPUMAP_MAX] = {0}, own_cache[CPUMAP_MAX] = {0}, own_node[CPUMAP_MAX] = {0};
    for (int i = 0; i < map->count; i++)
        if (CPU_ISSET(i, cpus))
            own_core[map->cpus[i].core] = own_cache[map->cpus[i].cache] = own_node[map->cpus[i].node] = true;
    for (; missing > 0; missing--) {
        int best = -1, best_score = -1;
        for (int i = 0; i < map->count; i++) {
            const struct cpumap_cpu *cpu = &map->cpus[i];
            bool preferences[] = {own_core[cpu->core], own_node[cpu->node], own_cache[cpu->cache],
                                  !placement->had_job[i]};
            int value = placement->taken[i] ? -1 : score(placement, cpu, preferences);
            if (value > best_score) {
                best = i;
                best_score = value;
            }
        }
        if (best < 0)
            return;
        take(placement, best, memory_bound);
        CPU_SET(best, cpus);
        const struct cpumap_cpu *cpu = &map->cpus[best];
        own_core[cpu->core] = own_cache[cpu->cache] = own_node[cpu->node] = true;
    }
}

int placement_job(struct placement *placement, int previous, bool avoid_memory_bound)
{
    const struct cpumap *map = placement->map;
    const struct cpumap_cpu *before = previous >= 0 ? &map->cpus[previous] : NULL;
    int best = -1, best_score = -1;
    for (int i = 0; i < map->count; i++) {
        const struct cpumap_cpu *cpu = &map->cpus[i];
        if (placement->taken[i] || (avoid_memory_bound && placement->bound_node[cpu->node]))
            continue;
        bool preferences[] = {before ? before->node == cpu->node : !placement->bound_node[cpu->node],
                              !placement->bound_cache[cpu->cache], before && before->cache == cpu->cache,
                              i == previous || !placement->had_job[i]};
        int value = 2 * score(placement, cpu, preferences) + (i == previous);
        if (value > best_score) {
            best = i;
            best_score = value;
        }
    }
    if (best >= 0)
        take(placement, best, false);
    return best;
}
