#include "calib/candidates.h"

#include <fnmatch.h>

#include "libregul/base/util.h"

#define X86(event, unit_mask, threshold) ((event) | (unit_mask) << 8 | (threshold) << 24)
#define OUTSTANDING "OFFCORE_REQUESTS_OUTSTANDING:"

/* The first matching row is used. The codes are those of Intel's perfmon tables, of perf's pmu-events for
 * AMD, and of libpfm for Arm. */
static const struct {
    const char *cpu_ids;
    struct calib_candidate_event events[5];
} families[] = {
    /* Haswell and Broadwell */
    {"GenuineIntel-6-@(60|63|69|70|61|71|79|86)",
     {{OUTSTANDING "ALL_DATA_RD_CYCLES", X86(0x60, 0x08, 1)},
      {OUTSTANDING "ALL_DATA_RD", X86(0x60, 0x08, 0)},
      {"OFFCORE_REQUESTS_BUFFER:SQ_FULL", X86(0xb2, 0x01, 0)},
      {"CYCLE_ACTIVITY:STALLS_L2_PENDING", X86(0xa3, 0x05, 5)}}},
    /* Skylake to Comet Lake */
    {"GenuineIntel-6-@(78|85|94|142|158|165|166)",
     {{OUTSTANDING "ALL_DATA_RD_CYCLES", X86(0x60, 0x08, 1)},
      {OUTSTANDING "ALL_DATA_RD", X86(0x60, 0x08, 0)},
      {"OFFCORE_REQUESTS_BUFFER:SQ_FULL", X86(0xb2, 0x01, 0)},
      {"CYCLE_ACTIVITY:STALLS_L3_MISS", X86(0xa3, 0x06, 6)}}},
    /* Ice Lake, Tiger Lake and Rocket Lake */
    {"GenuineIntel-6-@(106|108|125|126|140|141|167)",
     {{OUTSTANDING "CYCLES_WITH_DATA_RD", X86(0x60, 0x08, 1)},
      {OUTSTANDING "ALL_DATA_RD", X86(0x60, 0x08, 0)},
      {"CYCLE_ACTIVITY:STALLS_L3_MISS", X86(0xa3, 0x06, 6)}}},
    /* Sapphire, Emerald and Granite Rapids; Alder, Raptor and Meteor Lake; Arrow Lake U */
    {"GenuineIntel-6-@(143|207|173|174|151|154|183|186|191|170|172|181)",
     {{OUTSTANDING "CYCLES_WITH_DATA_RD", X86(0x20, 0x08, 1)},
      {OUTSTANDING "DATA_RD", X86(0x20, 0x08, 0)},
      {"XQ:FULL_CYCLES", X86(0x2d, 0x01, 1)},
      {"MEMORY_ACTIVITY:STALLS_L3_MISS", X86(0x47, 0x09, 9)}}},
    /* Lunar, Arrow and Panther Lake */
    {"GenuineIntel-6-@(189|197|198|204|213|229)",
     {{OUTSTANDING "CYCLES_WITH_DATA_RD", X86(0x20, 0x08, 1)},
      {OUTSTANDING "DATA_RD", X86(0x20, 0x08, 0)},
      {"XQ:FULL", X86(0x2d, 0x01, 1)},
      {"MEMORY_STALLS:MEM", X86(0x46, 0x08, 0)}}},
    /* Alder Lake N, which has only efficient cores */
    {"GenuineIntel-6-190",
     {{"MEM_BOUND_STALLS:LOAD", X86(0x34, 0x07, 0)},
      {"MEM_BOUND_STALLS:LOAD_DRAM_HIT", X86(0x34, 0x04, 0)},
      {"LONGEST_LAT_CACHE:MISS", X86(0x2e, 0x41, 0)}}},
    /* Sierra Forest and Grand Ridge */
    {"GenuineIntel-6-@(175|182)",
     {{"MEM_BOUND_STALLS_LOAD:ALL", X86(0x34, 0x7f, 0)},
      {"MEM_BOUND_STALLS_LOAD:LLC_MISS", X86(0x34, 0x78, 0)},
      {"LONGEST_LAT_CACHE:MISS", X86(0x2e, 0x41, 0)}}},
    /* Zen and Zen+ */
    {"AuthenticAMD-23-@(?|[1-3]?|4[0-7])",
     {{"CYCLES_WITH_FILL_PENDING_FROM_L2:L2_FILL_BUSY", X86(0x6d, 0x01, 0)},
      {"L2_LATENCY:L2_CYCLES_WAITING_ON_FILLS", X86(0x62, 0x01, 0)}}},
    /* Zen 2, which counts the fills on demand apart from those of its prefetcher */
    {"AuthenticAMD-23-*",
     {{"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", X86(0x43, 0x48, 0)},
      {"HARDWARE_PREFETCH_DATA_CACHE_FILLS:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", X86(0x5a, 0x48, 0)},
      {"CYCLES_WITH_FILL_PENDING_FROM_L2:L2_FILL_BUSY", X86(0x6d, 0x01, 0)},
      {"L2_LATENCY:L2_CYCLES_WAITING_ON_FILLS", X86(0x62, 0x01, 0)}}},
    /* Zen 3 */
    {"AuthenticAMD-25-@(?|1[0-5]|3[2-9]|[4-8]?|9[0-5])",
     {{"ALLOC_MAB_COUNT", X86(0x5f, 0, 0)},
      {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", X86(0x44, 0x48, 0)}}},
    /* Zen 4 to 6 */
    {"AuthenticAMD-2[56]-*",
     {{"ALLOC_MAB_COUNT", X86(0x5f, 0, 0)},
      {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR", X86(0x44, 0x48, 0)}}},
    /* Neoverse N1, which does not tell stalls for memory from others */
    {"0x41-0xd0c", {{"BUS_ACCESS", 0x19}, {"LL_CACHE_MISS_RD", 0x37}, {"STALL_BACKEND", 0x24}}},
    /* Neoverse V1, N2, V2, V3 and N3 */
    {"0x41-0xd@(40|49|4f|84|8e)",
     {{"BUS_ACCESS", 0x19}, {"LL_CACHE_MISS_RD", 0x37}, {"STALL_BACKEND_MEM", 0x4005}}},
};

const struct calib_candidate_event *calib_candidates_for(const char *cpu_id)
{
    static const struct calib_candidate_event none;
    for (size_t i = 0; i < REGUL_COUNT(families); i++)
        if (fnmatch(families[i].cpu_ids, cpu_id, FNM_EXTMATCH) == 0)
            return families[i].events;
    return &none;
}
