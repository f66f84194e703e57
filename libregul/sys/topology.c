#include "libregul/sys/topology.h"

#include <hwloc.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/private_library.h"

// clang-format off
#define HWLOC_FUNCTIONS(X) \
    X(hwloc_get_api_version) X(hwloc_topology_init) X(hwloc_topology_set_flags) X(hwloc_topology_load) \
    X(hwloc_topology_destroy) X(hwloc_get_type_depth) X(hwloc_get_obj_by_depth)
// clang-format on

/* The CPUs in the topology's order, and the core of each. */
static struct place {
    short cpu, core;
} places[CPU_SETSIZE];
static atomic_int place_count;

static void read_places(void *library)
{
    struct {
        HWLOC_FUNCTIONS(REGUL_FUNCTION_FIELD)
    } functions;
    bool found = true;
    HWLOC_FUNCTIONS(REGUL_FUNCTION_FIND)
    /* The library's calls to itself would reach another version that the program has loaded. */
    void *program_symbol = dlsym(RTLD_DEFAULT, "hwloc_get_api_version");
    hwloc_topology_t topology;
    if (!found || (program_symbol && program_symbol != (void *)functions.hwloc_get_api_version) ||
        functions.hwloc_get_api_version() >> 16 != HWLOC_API_VERSION >> 16 ||
        functions.hwloc_topology_init(&topology))
        return;
    functions.hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (functions.hwloc_topology_load(topology) == 0) {
        int count = 0, depth = functions.hwloc_get_type_depth(topology, HWLOC_OBJ_PU);
        for (hwloc_obj_t pu = functions.hwloc_get_obj_by_depth(topology, depth, 0); pu && count < CPU_SETSIZE;
             pu = pu->next_cousin) {
            hwloc_obj_t core = pu->parent->type == HWLOC_OBJ_CORE ? pu->parent : pu;
            if (pu->os_index < CPU_SETSIZE)
                places[count++] =
                    (struct place){(short)pu->os_index, (short)(core->logical_index % CPU_SETSIZE)};
        }
        place_count = count;
    }
    functions.hwloc_topology_destroy(topology);
}

void regul_topology_load(const cpu_set_t *allowed)
{
    static atomic_bool tried;
    if (CPU_COUNT(allowed) <= 2 || tried || atomic_exchange(&tried, true))
        return;
    REGUL_PRESERVE_DL_ERROR;
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        read_places(library);
}

static struct place place_at(int index, int known)
{
    return known ? places[index] : (struct place){(short)index, (short)index};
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
            struct place place = place_at((first + i) % total, known);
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
