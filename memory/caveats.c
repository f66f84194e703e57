#include "memory/caveats.h"

#include <inttypes.h>

__attribute__((format(printf, 3, 4))) static void add_if(json_t *list, bool holds, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (holds)
        json_array_append_new(list, json_vsprintf(format, arguments));
    va_end(arguments);
}

json_t *caveats_list(const struct collector *collector)
{
    const struct attribution *attribution = &collector->attribution;
    const struct journal *journal = attribution->reader.journal;
    uint64_t lost_events = journal->lost;
    json_t *list = json_array();
    add_if(list, collector->no_hardware,
           "Latency and cache levels were not measured: %s. Page faults were sampled instead.",
           collector->no_hardware);
    add_if(list, collector->source == REGUL_SOURCE_CLOCK,
           "Use is an estimate, from the instruction at which a clock found each thread every millisecond. "
           "%" PRIu64 " of %" PRIu64 " such samples were at a memory access.",
           attribution->tally.accesses, attribution->clock_samples);
    add_if(list, collector->source == REGUL_SOURCE_FAULTS,
           "Which threads use an array, and which cache lines they share, was not measured.");
    add_if(list, !collector->no_hardware && !(collector->accesses & REGUL_MEM_WRITES),
           "Writes were not measured, and so no shared cache lines: this PMU samples only reads.");
    add_if(list, collector->source == REGUL_SOURCE_IBS && attribution->tally.accesses == 0,
           "IBS gave no sample of a memory access. Before Linux 6.1 it never does: use --faults there.");
    add_if(list, attribution->nodes.count == 1, "No access can be remote: this machine has one NUMA node.");
    add_if(
        list, collector->samples_some_faults,
        "Page faults came so fast that only one in %d of the later ones was sampled. Their first touches are "
        "estimates, and may miss small structures. --all-faults samples each.",
        FAULT_PERIOD);
    add_if(list, collector->sampler.kernel_faults_hidden,
           "Pages that a system call such as read() touched first are missing: that needs CAP_PERFMON, or "
           "kernel.perf_event_paranoid at 1 or below.");
    add_if(
        list, journal->processes == 0,
        "Heap blocks and regions are unknown: the program is static or setuid, or of another architecture.");
    add_if(
        list, journal->sites_over_quota > 0,
        "Some callers allocated too many small blocks to follow. Their later ones count as 'other heap' or "
        "'anonymous memory'.");
    add_if(list, attribution->spaces.too_many_structures, "Structures after the first %d count as one.",
           MAX_STRUCTURES);
    add_if(list, collector->lost > 0,
           "%" PRIu64 " samples were lost to full buffers, so the figures are too low. A higher 'ulimit -l' "
           "allows larger buffers.",
           collector->lost);
    add_if(list, lost_events > 0,
           "%" PRIu64
           " allocations and frees came too fast to follow, so some samples have a wrong structure.",
           lost_events);
    add_if(list, collector->throttles > 0,
           "The kernel paused the sampling %" PRIu64
           " times, which skews the shares. Choose a longer --period.",
           collector->throttles);
    return list;
}
