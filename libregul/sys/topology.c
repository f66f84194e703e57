#include "libregul/sys/topology.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/sys/cpu_order.h"
#include "libregul/sys/nodes.h"
#include "libregul/sys/pmu.h"

#define SLOW_SPEED 0.8 /* of the fastest core's. Cores of one design differ by less */

bool regul_has_nodes;
static struct regul_nodes nodes;
static cpu_set_t slow_cpus;

/* The CPUs in the topology's order, and the core of each. */
static struct regul_cpu_place places[CPU_SETSIZE];
static atomic_int place_count;

void regul_topology_read_nodes(void)
{
    regul_nodes_read(&nodes);
    regul_has_nodes = nodes.count > 1;
}

/* Adds the CPUs for which that file gives a low speed. */
static void find_slow_by(const char *file, cpu_set_t *slow)
{
    cpu_set_t online;
    float speeds[CPU_SETSIZE] = {0}, fastest = 0;
    char text[24];
    regul_sysfs_list(&online, "devices/system/cpu/online");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &online))
            continue;
        if (!regul_sysfs_read(text, sizeof text, "devices/system/cpu/cpu%d/%s", cpu, file))
            return;
        speeds[cpu] = (float)strtol(text, NULL, 10);
        fastest = MAX(fastest, speeds[cpu]);
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &online) && speeds[cpu] < SLOW_SPEED * fastest)
            CPU_SET(cpu, slow);
}

/* Intel's efficiency cores have a PMU of their own, and Arm's small cores a lower capacity. Machines with
 * several nodes have one kind of core, and too many CPUs to read a file for each. */
void regul_topology_find_slow(void)
{
    cpu_set_t slow;
    regul_sysfs_list(&slow, "devices/cpu_atom/cpus");
    if (!regul_has_nodes && CPU_COUNT(&slow) == 0)
        find_slow_by("cpu_capacity", &slow);
    if (!regul_has_nodes && CPU_COUNT(&slow) == 0)
        find_slow_by("cpufreq/cpuinfo_max_freq", &slow);
    slow_cpus = slow;
}

void regul_topology_load_order(void)
{
    place_count = regul_cpu_order_read(places);
}

int regul_cpu_node(int cpu)
{
    return cpu >= 0 && cpu < CPU_SETSIZE ? nodes.of_cpu[cpu] % REGUL_MAX_NODES : 0;
}

void regul_keep_node(cpu_set_t *cpus, int node, int least)
{
    cpu_set_t kept = *cpus;
    for (int cpu = 0; regul_has_nodes && cpu < CPU_SETSIZE; cpu++)
        if (regul_cpu_node(cpu) != node)
            CPU_CLR(cpu, &kept);
    if (CPU_COUNT(&kept) >= least)
        *cpus = kept;
}

void regul_keep_fast(cpu_set_t *cpus, int least)
{
    cpu_set_t kept;
    CPU_AND(&kept, cpus, &slow_cpus);
    CPU_XOR(&kept, cpus, &kept);
    if (CPU_COUNT(&kept) >= least)
        *cpus = kept;
}

static struct regul_cpu_place place_at(int index, int known)
{
    return known ? places[index] : (struct regul_cpu_place){(short)index, (short)index};
}

void regul_order_cpus(const cpu_set_t *cpus, short *order)
{
    cpu_set_t left = *cpus;
    int count = CPU_COUNT(cpus), listed = 0;
    for (int i = 0, known = place_count; i < known; i++)
        if (CPU_ISSET(places[i].cpu, &left)) {
            order[listed++] = places[i].cpu;
            CPU_CLR(places[i].cpu, &left);
        }
    for (int node = 0; listed < count; node++)
        for (int cpu = 0; cpu < CPU_SETSIZE && listed < count; cpu++)
            if (CPU_ISSET(cpu, &left) && regul_cpu_node(cpu) == node)
                order[listed++] = (short)cpu;
}

/* The drawbacks of a CPU, of which a higher one outweighs all lower ones. */
enum {
    SLOW = 1,
    NOT_PREFERRED = 2,
    SIBLING = 4,
    ALL_DRAWBACKS = 7
};

static void allot(struct regul_node_need *needs, const struct regul_cpu_request *request)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        needs[regul_cpu_node(cpu)].cpus += CPU_ISSET(cpu, &request->allowed);
    for (int node = 0; node < REGUL_MAX_NODES; node++)
        needs[node].shares = request->shares[node];
    regul_allot_cores(needs, request->count, regul_cpu_node(request->near_cpu));
}

void regul_choose_cpus(cpu_set_t *chosen, const struct regul_cpu_request *request)
{
    int known = place_count, total = known ? known : CPU_SETSIZE, first = 0, left = request->count;
    struct regul_node_need needs[REGUL_MAX_NODES] = {0};
    bool prefers = CPU_COUNT(&request->preferred) > 0;
    cpu_set_t taken_cores;
    CPU_ZERO(chosen);
    CPU_ZERO(&taken_cores);
    allot(needs, request);
    for (int i = 0; i < total; i++)
        if (place_at(i, known).cpu == request->near_cpu)
            first = i;
    for (int tolerated = 0; tolerated <= ALL_DRAWBACKS; tolerated++) {
        for (int i = 0; i < total && left > 0; i++) {
            struct regul_cpu_place place = place_at((first + i) % total, known);
            struct regul_node_need *need = &needs[regul_cpu_node(place.cpu)];
            if (!CPU_ISSET(place.cpu, &request->allowed) || CPU_ISSET(place.cpu, chosen) || need->cores == 0)
                continue;
            bool preferred =
                place.cpu == request->near_cpu || CPU_ISSET(place.cpu, &request->preferred) || !prefers;
            int drawbacks = CPU_ISSET(place.cpu, &slow_cpus) * SLOW + !preferred * NOT_PREFERRED +
                            CPU_ISSET(place.core, &taken_cores) * SIBLING;
            if (drawbacks > tolerated)
                continue;
            CPU_SET(place.cpu, chosen);
            CPU_SET(place.core, &taken_cores);
            need->cores--;
            left--;
        }
    }
    if (CPU_COUNT(chosen) == 0) /* the topology knows none of them */
        *chosen = request->allowed;
}
