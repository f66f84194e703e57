/* Without hwloc each CPU counts as a core, all on one socket and one node, and no cache is known. */
#include <unistd.h>

#include "calib/layout.h"

int calib_layout_read(struct calib_layout *layout)
{
    *layout = (struct calib_layout){
        .packages = 1, .nodes = 1, .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    int result = regul_machine_read(&layout->machine);
    for (int cpu = 0; result == 0 && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &layout->machine.allowed))
            layout->cpu_order[layout->cores++] = cpu;
    return result;
}
