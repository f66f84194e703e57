#include "ompt_tool/process/resources.h"

#include "libregul/base/descriptor.h"
#include "libregul/sys/cgroup.h"
#include "libregul/sys/limits.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/process/system_calls.h"

#define HWLOC_BYTES (64 << 20) /* with its plugins and the libraries that they need */

atomic_bool resources_quota_is_due;

static atomic_bool checking_tasks;

/* Every call reads process_machine, so it is written only when it changes. The caller holds process_lock. */
static void count_again(struct regul_machine machine)
{
    if (CPU_EQUAL(&machine.allowed, &process_machine.allowed) &&
        machine.cgroup_quota == process_machine.cgroup_quota)
        return;
    regul_machine_count(&machine);
    process_machine = machine;
    process.stats->usable_cores = machine.usable;
    process.stats->quota = (float)machine.quota;
}

static void change_cpus(const cpu_set_t *cpus, bool added)
{
    SYSTEM_CALLS_OR_RETURN();
    pthread_mutex_lock(&process_lock);
    struct regul_machine machine = process_machine;
    CPU_OR(&machine.allowed, added ? &machine.allowed : cpus, cpus);
    count_again(machine);
    pthread_mutex_unlock(&process_lock);
}

void resources_add_cpus(const cpu_set_t *cpus)
{
    cpu_set_t all;
    CPU_OR(&all, &process_machine.allowed, cpus);
    if (CPU_COUNT(&all) > process_machine.cpus)
        change_cpus(cpus, true);
}

void resources_set_cpus(const cpu_set_t *cpus)
{
    change_cpus(cpus, false);
}

void resources_read_quota(void)
{
    resources_quota_is_due = false;
    SYSTEM_CALLS_OR_RETURN();
    if (!regul_descriptor_may_keep())
        return;
    double quota = regul_cgroup_quota("");
    pthread_mutex_lock(&process_lock);
    struct regul_machine machine = process_machine;
    machine.cgroup_quota = quota;
    count_again(machine);
    pthread_mutex_unlock(&process_lock);
}

bool resources_allow_memory(int64_t bytes)
{
    SYSTEM_CALLS_OR_RETURN(false);
    return regul_limits_spare_memory() >= bytes;
}

/* A signal handler that forks may have interrupted a check, so nobody waits for one to end. */
bool resources_allow_tasks(int count)
{
    SYSTEM_CALLS_OR_RETURN(false);
    if (atomic_exchange(&checking_tasks, true))
        return true;
    bool allowed = regul_limits_allow_tasks(count);
    checking_tasks = false;
    return allowed;
}

void resources_find_slow_cpus(void)
{
    static atomic_bool tried;
    if (tried || process_machine.cpus <= 2 || atomic_exchange(&tried, true))
        return;
    SYSTEM_CALLS_OR_RETURN();
    regul_topology_find_slow();
}

void resources_load_topology(void)
{
    static atomic_bool tried;
    resources_find_slow_cpus();
    if (tried || process_machine.cpus <= 2 || atomic_exchange(&tried, true) ||
        !resources_allow_memory(HWLOC_BYTES))
        return;
    SYSTEM_CALLS_OR_RETURN();
    regul_topology_load_order();
}

void resources_after_fork(void)
{
    checking_tasks = false;
}
