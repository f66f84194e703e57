#include "libregul/mem/sources.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/mem/error.h"

#define COMMON_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define HARDWARE_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

#define DEFAULT_LATENCY_CYCLES 30
#define MIN_LATENCY_CYCLES 3
#define PEBS_READ_PERIOD 20011   /* primes, so that they do not fall in step with a loop */
#define PEBS_WRITE_PERIOD 200003 /* every write counts, not only the slow ones */
#define IBS_PERIOD 1000000
#define IBS_MIN_PERIOD 0x90
#define IBS_PERIOD_STEP 16
#define LINE_BYTES 64

static void set_common_attributes(struct regul_source *source, const char *pmu, uint64_t period,
                                  uint64_t fields)
{
    struct perf_event_attr *attr = &source->attr;
    attr->sample_period = period;
    attr->sample_type = COMMON_FIELDS | fields;
    attr->read_format = PERF_FORMAT_LOST;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    regul_pmu_cpus(pmu, &source->cpus);
}

/* Returns whether the source has the event. Precision 3 needs counter 0, which load latency cannot use. */
static bool find_pebs(struct regul_source *source, const char *pmu, unsigned access,
                      const struct regul_mem_options *options)
{
    *source = (struct regul_source){.kind = REGUL_SOURCE_PEBS, .accesses = access};
    if (!regul_pmu_event(pmu, access == REGUL_MEM_READS ? "mem-loads" : "mem-stores", &source->attr))
        return false;
    if (access == REGUL_MEM_READS) {
        char term[32];
        snprintf(term, sizeof term, "ldlat=%u",
                 options->min_latency_cycles ? options->min_latency_cycles : DEFAULT_LATENCY_CYCLES);
        if (!regul_pmu_terms(pmu, term, &source->attr))
            return false;
        source->has_leader = regul_pmu_event(pmu, "mem-loads-aux", &source->leader);
        source->leader.exclude_kernel = source->leader.exclude_hv = 1;
    }
    source->attr.precise_ip = 2;
    source->attr.exclude_kernel = source->attr.exclude_hv = 1;
    uint64_t default_period = access == REGUL_MEM_READS ? PEBS_READ_PERIOD : PEBS_WRITE_PERIOD;
    set_common_attributes(source, pmu, options->period ? options->period : default_period, HARDWARE_FIELDS);
    return true;
}

static bool find_ibs(struct regul_source *source, unsigned accesses, uint64_t period)
{
    *source = (struct regul_source){.kind = REGUL_SOURCE_IBS, .accesses = accesses};
    if (!regul_pmu_attr("ibs_op", &source->attr))
        return false;
    regul_pmu_terms("ibs_op", "cnt_ctl", &source->attr); /* operations rather than cycles, where it can */
    /* Without the kernel's filter IBS cannot leave the kernel out, and so needs privilege. */
    source->attr.exclude_kernel = source->attr.exclude_hv =
        regul_pmu_terms("ibs_op", "swfilt", &source->attr);
    period = period ? MAX(period, IBS_MIN_PERIOD) : IBS_PERIOD;
    set_common_attributes(source, "ibs_op", period - period % IBS_PERIOD_STEP, HARDWARE_FIELDS);
    return true;
}

int regul_sources_find(const struct regul_mem_options *options, struct regul_source *sources)
{
    static const char *const core_pmus[] = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"};
    unsigned wanted = options->accesses & (REGUL_MEM_READS | REGUL_MEM_WRITES), found = 0;
    unsigned latency = options->min_latency_cycles;
    if (latency && (latency < MIN_LATENCY_CYCLES || latency > UINT16_MAX))
        return regul_mem_fail(EINVAL, "the least latency must be from 3 to 65535 cycles");
    int count = 0;
    for (size_t i = 0; i < REGUL_COUNT(core_pmus); i++)
        for (unsigned access = REGUL_MEM_READS; access <= REGUL_MEM_WRITES; access++)
            if (wanted & access && count < REGUL_MAX_SOURCES &&
                find_pebs(&sources[count], core_pmus[i], access, options)) {
                found |= access;
                count++;
            }
    return found == wanted ? count : find_ibs(sources, wanted, options->period);
}

unsigned regul_mem_available(void)
{
    struct regul_source sources[REGUL_MAX_SOURCES];
    unsigned available = REGUL_MEM_FAULTS;
    for (unsigned access = REGUL_MEM_READS; access <= REGUL_MEM_WRITES; access++)
        if (regul_sources_find(&(struct regul_mem_options){.accesses = access}, sources) > 0)
            available |= access;
    return available;
}

void regul_source_software(struct regul_source *source, enum regul_source_kind kind, uint64_t period)
{
    *source = (struct regul_source){.kind = kind};
    struct perf_event_attr *attr = &source->attr;
    *attr = (struct perf_event_attr){.size = sizeof *attr, .type = PERF_TYPE_SOFTWARE, .exclude_hv = 1};
    if (kind == REGUL_SOURCE_FAULTS) {
        /* A minor fault is counted once its page is there, and so has the page's size. The kernel is not left
         * out, since read() is often the first to touch an array. */
        source->accesses = REGUL_MEM_FAULTS;
        attr->config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
        set_common_attributes(source, "software", period, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE);
    } else if (kind == REGUL_SOURCE_CLOCK) {
        attr->config = PERF_COUNT_SW_CPU_CLOCK;
        attr->exclude_kernel = 1;
        set_common_attributes(source, "software", period, PERF_SAMPLE_REGS_USER);
    } else {
        attr->config = PERF_COUNT_SW_DUMMY;
        attr->exclude_kernel = attr->sample_id_all = 1;
        attr->mmap = attr->mmap_data = attr->task = attr->comm = attr->comm_exec = 1;
        set_common_attributes(source, "software", 1, 0);
    }
}

struct traffic_search {
    int (*visit)(void *context, const struct regul_traffic_counter *counter);
    void *context;
    int found, result;
};

/* The scale is written with a point, whatever the program's locale. */
static double bytes_per_count(const char *pmu, const char *event)
{
    char scale[64], unit[16];
    double bytes = 0;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return LINE_BYTES;
    if (regul_sysfs_read(scale, sizeof scale, REGUL_PMU_FOLDER "/%s/events/%s.scale", pmu, event) &&
        regul_sysfs_read(unit, sizeof unit, REGUL_PMU_FOLDER "/%s/events/%s.unit", pmu, event) &&
        strcmp(unit, "MiB") == 0)
        bytes = strtod_l(scale, NULL, plain) * (1 << 20);
    freelocale(plain);
    return bytes > 0 ? bytes : LINE_BYTES;
}

/* The event is either a name that sysfs lists, or terms such as "event=0x0a". */
static void visit_counters(struct traffic_search *search, const char *pmu, const char *event, bool writes)
{
    struct regul_traffic_counter counter = {.writes = writes};
    if (strchr(event, '=')
            ? !regul_pmu_attr(pmu, &counter.attr) || !regul_pmu_terms(pmu, event, &counter.attr)
            : !regul_pmu_event(pmu, event, &counter.attr))
        return;
    counter.bytes_per_count = bytes_per_count(pmu, event);
    cpu_set_t cpus;
    regul_sysfs_list(&cpus, REGUL_PMU_FOLDER "/%s/cpumask", pmu);
    for (counter.cpu = 0; counter.cpu < CPU_SETSIZE && !search->result; counter.cpu++)
        if (CPU_ISSET(counter.cpu, &cpus)) {
            search->found++;
            search->result = search->visit(search->context, &counter);
        }
}

int regul_traffic_counters(int (*visit)(void *context, const struct regul_traffic_counter *counter),
                           void *context)
{
    /* Some CPUs count the same traffic in two ways, so only the first family that is there is used. */
    static const struct {
        const char *prefix, *events[2][2];
    } families[] = {
        {"uncore_imc", {{"cas_count_read", "cas_count_write"}}},
        {"uncore_imc",
         {{"cas_count_read_sch0", "cas_count_write_sch0"}, {"cas_count_read_sch1", "cas_count_write_sch1"}}},
        {"uncore_imc", {{"data_reads", "data_writes"}}},
        {"uncore_imc", {{"data_read", "data_write"}}},
        {"amd_umc", {{"event=0x0a,rdwrmask=1", "event=0x0a,rdwrmask=2"}}}, /* it lists no events */
    };
    DIR *folder = regul_pmu_list();
    if (!folder)
        return 0;
    struct traffic_search search = {visit, context, 0, 0};
    for (size_t i = 0; i < REGUL_COUNT(families) && !search.found; i++) {
        rewinddir(folder);
        for (struct dirent *entry; (entry = readdir(folder));) {
            if (strncmp(entry->d_name, families[i].prefix, strlen(families[i].prefix)) != 0)
                continue;
            for (int pair = 0; pair < 2 && families[i].events[pair][0]; pair++)
                for (int writes = 0; writes < 2; writes++)
                    visit_counters(&search, entry->d_name, families[i].events[pair][writes], writes);
        }
    }
    closedir(folder);
    return search.result;
}
