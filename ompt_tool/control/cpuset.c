#include "ompt_tool/control/cpuset.h"

#include <string.h>

#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/resources.h"

static cpu_set_t monitor_cpus; /* as it last set them, or empty */

static void set_monitor_cpus(void)
{
    sched_setaffinity(0, sizeof process_machine.allowed, &process_machine.allowed);
    sched_getaffinity(0, sizeof monitor_cpus, &monitor_cpus);
}

/* The kernel cuts a mask down to the cpuset, in any version of cgroups and at any depth. */
static bool read_cpuset(cpu_set_t *cpuset)
{
    memset(cpuset, 0xff, sizeof *cpuset);
    return sched_setaffinity(0, sizeof *cpuset, cpuset) == 0 &&
           sched_getaffinity(0, sizeof *cpuset, cpuset) == 0;
}

void cpuset_place_monitor(void)
{
    static int placed_on_cpus;
    cpu_set_t cpuset;
    if (CPU_COUNT(&monitor_cpus) > 0 && placed_on_cpus == process_machine.cpus)
        return;
    if (CPU_COUNT(&affinity_cpuset) == 0 && read_cpuset(&cpuset))
        affinity_cpuset = cpuset;
    placed_on_cpus = process_machine.cpus;
    set_monitor_cpus();
}

/* A thread that has more CPUs than the result adds them again at its next call. */
void cpuset_follow(void)
{
    cpu_set_t own, cpuset, allowed = process_machine.allowed;
    if (sched_getaffinity(0, sizeof own, &own) < 0 || !read_cpuset(&cpuset))
        return;
    bool cpuset_changed = !CPU_EQUAL(&cpuset, &affinity_cpuset),
         mask_changed = !CPU_EQUAL(&own, &monitor_cpus);
    if (cpuset_changed && CPU_EQUAL(&allowed, &affinity_cpuset))
        allowed = cpuset;
    else if (cpuset_changed || mask_changed)
        allowed = own;
    resources_set_cpus(&allowed);
    set_monitor_cpus();
    if (cpuset_changed || mask_changed) {
        affinity_follow_cpuset(&cpuset);
        team_repin_all();
    }
}

void cpuset_forget_monitor(void)
{
    CPU_ZERO(&monitor_cpus);
}
