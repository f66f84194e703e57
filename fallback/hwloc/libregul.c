/* Without hwloc a folded team's CPUs are taken by number. */
#include "libregul/sys/cpu_order.h"

int regul_cpu_order_read(struct regul_cpu_place places[static CPU_SETSIZE])
{
    (void)places;
    return 0;
}
