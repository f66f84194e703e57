#include "libregul/sys/core_kinds.h"

#include "libregul/sys/pmu.h"

#define PMU_TYPE_SHIFT 32 /* in the config of a generic event, since Linux 5.13 */

/* Only a core's PMU has the file "cpus". It is empty while all those cores are offline. */
void regul_core_kinds_read(struct regul_core_kinds *kinds)
{
    struct perf_event_attr attr;
    kinds->count = 0;
    DIR *folder = regul_pmu_attr("cpu", &attr) ? NULL : regul_pmu_list();
    if (!folder)
        return;
    for (struct dirent *entry; kinds->count < REGUL_MAX_CORE_KINDS && (entry = readdir(folder));) {
        struct regul_core_kind *kind = &kinds->kind[kinds->count];
        if (regul_sysfs_list(&kind->cpus, REGUL_PMU_FOLDER "/%s/cpus", entry->d_name) &&
            CPU_COUNT(&kind->cpus) > 0 && regul_pmu_attr(entry->d_name, &attr)) {
            kind->type = attr.type;
            kinds->count++;
        }
    }
    closedir(folder);
    if (kinds->count == 1)
        kinds->count = 0;
}

bool regul_event_is_generic(uint32_t type, uint64_t config)
{
    return (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) && config >> PMU_TYPE_SHIFT == 0;
}

uint64_t regul_core_kind_config(const struct regul_core_kind *kind, uint64_t config)
{
    return config | (uint64_t)kind->type << PMU_TYPE_SHIFT;
}

/* The kernel gives generic events to the PMU of the raw type, which on Intel is that of the fast cores. */
bool regul_core_kinds_limit(const struct regul_core_kinds *kinds, uint32_t type, uint64_t config,
                            cpu_set_t *cpus)
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        type = regul_event_is_generic(type, config) ? PERF_TYPE_RAW : config >> PMU_TYPE_SHIFT;
    for (int i = 0; i < kinds->count; i++)
        if (kinds->kind[i].type == type) {
            *cpus = kinds->kind[i].cpus;
            return true;
        }
    CPU_ZERO(cpus);
    return kinds->count > 0 && type == PERF_TYPE_RAW;
}
