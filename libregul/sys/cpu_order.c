#include "libregul/sys/cpu_order.h"

#include <hwloc.h>
#include <stdbool.h>

#include "libregul/base/bundled.h"
#include "libregul/base/dl_error.h"
#include "libregul/base/private_library.h"

// clang-format off
#define HWLOC_FUNCTIONS(X) \
    X(hwloc_get_api_version) X(hwloc_topology_init) X(hwloc_topology_set_flags) X(hwloc_topology_load) \
    X(hwloc_topology_destroy) X(hwloc_get_type_depth) X(hwloc_get_obj_by_depth)
// clang-format on

/* A virtual machine may give each CPU a cache of its own, which lies between it and its core. */
static hwloc_obj_t core_of(hwloc_obj_t pu)
{
    for (hwloc_obj_t above = pu; above; above = above->parent)
        if (above->type == HWLOC_OBJ_CORE)
            return above;
    return pu;
}

static int read_places(void *library, struct regul_cpu_place places[static CPU_SETSIZE])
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
        return 0;
    int count = 0;
    functions.hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (functions.hwloc_topology_load(topology) == 0) {
        int depth = functions.hwloc_get_type_depth(topology, HWLOC_OBJ_PU);
        for (hwloc_obj_t pu = functions.hwloc_get_obj_by_depth(topology, depth, 0); pu && count < CPU_SETSIZE;
             pu = pu->next_cousin) {
            hwloc_obj_t core = core_of(pu);
            if (pu->os_index < CPU_SETSIZE)
                places[count++] =
                    (struct regul_cpu_place){(short)pu->os_index, (short)(core->logical_index % CPU_SETSIZE)};
        }
    }
    functions.hwloc_topology_destroy(topology);
    return count;
}

int regul_cpu_order_read(struct regul_cpu_place places[static CPU_SETSIZE])
{
    REGUL_PRESERVE_DL_ERROR;
    void *library = regul_bundled_open("libhwloc.so.15");
    return library ? read_places(library, places) : 0;
}
