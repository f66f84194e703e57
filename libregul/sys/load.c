#include "libregul/sys/load.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/util.h"
#include "libregul/sys/pmu.h"
#include "libregul/sys/proc.h"

static struct regul_descriptor stat_file, loadavg_file;

static bool keep_open(struct regul_descriptor *file, const char *root, const char *name)
{
    if (regul_descriptor_held(file))
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%s", root, name);
    return regul_descriptor_may_keep() && access(path, R_OK) == 0 &&
           regul_descriptor_keep(file, open(path, O_RDONLY | O_CLOEXEC));
}

bool regul_load_open(const char *root)
{
    return keep_open(&stat_file, root, "stat");
}

void regul_load_close(void)
{
    regul_descriptor_close(&stat_file);
    regul_descriptor_close(&loadavg_file);
}

int regul_load_runnable(const char *root)
{
    char text[128] = "";
    if (!keep_open(&loadavg_file, root, "loadavg") || pread(loadavg_file.fd, text, sizeof text - 1, 0) <= 0)
        return 0;
    char *slash = strchr(text, '/'), *space = slash ? memrchr(text, ' ', slash - text) : NULL;
    return space ? (int)strtol(space, NULL, 10) : 0;
}

void regul_load_online_cpus(cpu_set_t *online)
{
    cpu_set_t offline;
    regul_sysfs_list(online, "devices/system/cpu/present");
    regul_sysfs_list(&offline, "devices/system/cpu/offline");
    CPU_AND(&offline, &offline, online);
    CPU_XOR(online, online, &offline);
}

static int count_cpus(const char *cursor)
{
    int count = 0;
    for (struct regul_cpu_ticks line; regul_proc_stat_next(&cursor, &line);)
        count++;
    return count;
}

static int next_cpu(const cpu_set_t *cpus, int cpu)
{
    do
        cpu++;
    while (!CPU_ISSET(cpu, cpus));
    return cpu;
}

bool regul_load_read(struct regul_load *load, const char *root, const cpu_set_t *allowed, int64_t own_ns,
                     int64_t now_ns)
{
    const char *cursor = regul_load_open(root) ? regul_proc_stat_read(stat_file.fd) : NULL;
    if (!cursor)
        return false;

    /* Niced work yields to this process, unless this process is niced too. */
    bool count_nice = getpriority(PRIO_PROCESS, 0) > 0;
    bool first = load->read_at_ns == 0;
    double span_ns = (double)MAX(now_ns - load->read_at_ns, 1);
    double tick_ns = (double)REGUL_SECOND / (double)sysconf(_SC_CLK_TCK), busy_cores = 0;
    CPU_ZERO(&load->idle);
    /* In a container, LXCFS lists only the allowed CPUs, and numbers them from 0. */
    bool renumbered = count_cpus(cursor) == CPU_COUNT(allowed);
    int cpu = -1;
    for (struct regul_cpu_ticks line; regul_proc_stat_next(&cursor, &line);) {
        cpu = renumbered ? next_cpu(allowed, cpu) : line.cpu;
        uint32_t ticks = line.user + (count_nice ? line.nice : 0) + line.system;
        double busy = MIN((uint32_t)(ticks - load->busy_ticks[cpu]) * tick_ns, span_ns + tick_ns) / span_ns;
        load->busy_ticks[cpu] = ticks;
        if (first || !CPU_ISSET(cpu, allowed))
            continue;
        busy_cores += busy;
        if (busy < 0.4)
            CPU_SET(cpu, &load->idle);
    }
    load->own_cores = first ? 0 : (double)(own_ns - load->own_ns) / span_ns;
    load->other_cores = MAX(busy_cores - load->own_cores, 0);
    load->own_ns = own_ns;
    load->read_at_ns = now_ns;
    return !first;
}
