/* A program with its own hwloc topology, before, between and after its regions. */
#include <hwloc.h>

#include "tests/cases/hosts/region.h"

static int usable_cpus(void)
{
    hwloc_topology_t topology;
    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    CHECK(hwloc_topology_init(&topology) == 0 && hwloc_topology_load(topology) == 0);
    CHECK(hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) == 0);
    int cpus = hwloc_bitmap_weight(binding);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return cpus;
}

int main(void)
{
    int cpus = usable_cpus();
    for (int round = 0; round < 2; round++) {
        make_calls(checked_region);
        CHECK(usable_cpus() == cpus);
    }
    puts("ok");
}
