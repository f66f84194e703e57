#include "libregul/sys/topology.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "libregul/sys/cpu_order.h"

/* The CPUs in the topology's order, and the core of each. */
static struct regul_cpu_place places[CPU_SETSIZE];
static atomic_int place_count;

void regul_topology_load(const cpu_set_t *allowed)
{
    static atomic_bool tried;
    if (CPU_COUNT(allowed) <= 2 || tried || atomic_exchange(&tried, true))
        return;
    place_count = regul_cpu_order_read(places);
}

static struct regul_cpu_place place_at(int index, int known)
{
    return known ? places[index] : (struct regul_cpu_place){(short)index, (short)index};
}

void regul_choose_cpus(cpu_set_t *chosen, int count, const cpu_set_t *allowed, const cpu_set_t *preferred,
                       int near_cpu)
{
    int known = place_count, total = known ? known : CPU_SETSIZE, first = 0;
    cpu_set_t taken_cores;
    CPU_ZERO(chosen);
    CPU_ZERO(&taken_cores);
    for (int i = 0; i < total; i++)
        if (place_at(i, known).cpu == near_cpu)
            first = i;

    enum {
        NEAR,
        PREFERRED_CORES,
        OTHER_CORES,
        PREFERRED_SIBLINGS,
        THE_REST,
        PASSES
    };
    for (int pass = near_cpu < 0 ? PREFERRED_CORES : NEAR; pass < PASSES; pass++) {
        for (int i = 0; i < (pass == NEAR ? 1 : total) && count > 0; i++) {
            struct regul_cpu_place place = place_at((first + i) % total, known);
            bool eligible =
                CPU_ISSET(place.cpu, preferred) || (pass != PREFERRED_CORES && pass != PREFERRED_SIBLINGS);
            if (!CPU_ISSET(place.cpu, allowed) || CPU_ISSET(place.cpu, chosen) || !eligible ||
                (pass < PREFERRED_SIBLINGS && CPU_ISSET(place.core, &taken_cores)))
                continue;
            CPU_SET(place.cpu, chosen);
            CPU_SET(place.core, &taken_cores);
            count--;
        }
    }
    if (CPU_COUNT(chosen) == 0) /* the topology knows none of them */
        *chosen = *allowed;
}
