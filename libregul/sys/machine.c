#include "libregul/sys/machine.h"

#include <errno.h>

#include "libregul/base/util.h"
#include "libregul/sys/cgroup.h"
#include "libregul/sys/launcher.h"

int regul_machine_read(struct regul_machine *machine)
{
    *machine = (struct regul_machine){.cgroup_quota = regul_cgroup_quota(""),
                                      .slurm_cpus = regul_launcher_allotted_cpus()};
    if (sched_getaffinity(0, sizeof machine->allowed, &machine->allowed) < 0)
        return -errno;
    regul_machine_count(machine);
    return 0;
}

void regul_machine_count(struct regul_machine *machine)
{
    machine->cpus = machine->usable = CPU_COUNT(&machine->allowed);
    machine->quota = machine->cgroup_quota;
    machine->most_cpus = MAX(machine->most_cpus, machine->cpus);
    int allotted = machine->slurm_cpus;
    machine->allotted = allotted < machine->cpus ? allotted : 0;
    if (machine->allotted && (machine->quota <= 0 || allotted < machine->quota))
        machine->quota = allotted;
    if (machine->quota > 0 && machine->quota < machine->cpus)
        machine->usable = MAX((int)(machine->quota + 0.99), 1);
}
