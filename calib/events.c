#include "calib/events.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "libregul/store/model_file.h"

/* The first matching row is used. The names are libpfm's, since PAPI lacks presets for new CPUs. */
static const struct {
    const char *cpu_ids;
    const char *events[7];
} families[] = {
    /* Haswell and Broadwell */
    {"GenuineIntel-6-@(60|63|69|70|61|71|79|86)",
     {"OFFCORE_REQUESTS_OUTSTANDING:ALL_DATA_RD_CYCLES", "OFFCORE_REQUESTS_OUTSTANDING:ALL_DATA_RD",
      "OFFCORE_REQUESTS_BUFFER:SQ_FULL", "CYCLE_ACTIVITY:STALLS_L2_PENDING"}},
    /* Skylake to Comet Lake */
    {"GenuineIntel-6-@(78|85|94|142|158|165|166)",
     {"OFFCORE_REQUESTS_OUTSTANDING:ALL_DATA_RD_CYCLES", "OFFCORE_REQUESTS_OUTSTANDING:ALL_DATA_RD",
      "OFFCORE_REQUESTS_BUFFER:SQ_FULL", "CYCLE_ACTIVITY:STALLS_L3_MISS"}},
    /* Ice Lake, Tiger Lake and Rocket Lake */
    {"GenuineIntel-6-@(106|108|125|126|140|141|167)",
     {"OFFCORE_REQUESTS_OUTSTANDING:CYCLES_WITH_DATA_RD", "OFFCORE_REQUESTS_OUTSTANDING:ALL_DATA_RD",
      "CYCLE_ACTIVITY:STALLS_L3_MISS"}},
    /* Sapphire, Emerald and Granite Rapids */
    {"GenuineIntel-6-@(143|207|173|174)",
     {"OFFCORE_REQUESTS_OUTSTANDING:CYCLES_WITH_DATA_RD", "OFFCORE_REQUESTS_OUTSTANDING:DATA_RD",
      "XQ:FULL_CYCLES", "MEMORY_ACTIVITY:STALLS_L3_MISS"}},
    /* Zen and Zen 2 */
    {"AuthenticAMD-23-*", {"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM"}},
    /* Zen 3 */
    {"AuthenticAMD-25-@(?|1[0-5]|3[2-9]|[4-8]?|9[0-5])",
     {"ALLOC_MAB_COUNT", "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT"}},
    /* Zen 4 and 5 */
    {"AuthenticAMD-2[56]-*",
     {"ALLOC_MAB_COUNT", "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR"}},
    /* Neoverse N1, V1, N2 and V2 */
    {"0x41-0xd@(0c|40|49|4f)", {"BUS_ACCESS", "LL_CACHE_MISS_RD", "STALL_BACKEND_MEM"}},
};

static const char *const generic_events[] = {
    "kernel:cache-misses",          "kernel:cache-references",       "kernel:LLC-load-misses",
    "kernel:L1-dcache-load-misses", "kernel:stalled-cycles-backend", NULL,
};

const char *const *calib_events_for(const char *cpu_id)
{
    for (size_t i = 0; i < REGUL_COUNT(families); i++)
        if (fnmatch(families[i].cpu_ids, cpu_id, FNM_EXTMATCH) == 0)
            return families[i].events;
    return generic_events;
}

int calib_events_add(struct calib_events *events, const char *name)
{
    for (int i = 0; i < events->count; i++)
        if (strcmp(events->name[i], name) == 0)
            return 0;
    int result = strlen(name) >= REGUL_EVENT_NAME_SIZE ? -ENAMETOOLONG
                 : events->count == CALIB_MAX_EVENTS   ? -E2BIG
                                                       : regul_counter_try(name);
    if (result == 0)
        snprintf(events->name[events->count++], REGUL_EVENT_NAME_SIZE, "%s", name);
    return result;
}

static bool add_any(struct calib_events *events, const char *const *names)
{
    bool added = false;
    for (; *names; names++)
        added |= calib_events_add(events, *names) == 0;
    return added;
}

void calib_events_add_candidates(struct calib_events *events)
{
    struct regul_fingerprint machine;
    regul_fingerprint_read(&machine);
    if (!add_any(events, calib_events_for(machine.id)))
        add_any(events, generic_events);
}
