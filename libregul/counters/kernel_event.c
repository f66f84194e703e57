#include "libregul/counters/kernel_event.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/sys/perf.h"

#define CACHE(level, operation, result)                                                                      \
    PERF_TYPE_HW_CACHE, (PERF_COUNT_HW_CACHE_##level | PERF_COUNT_HW_CACHE_OP_##operation << 8 |             \
                         PERF_COUNT_HW_CACHE_RESULT_##result << 16)

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const double min_running_fraction = 0.1;
static const double whole_running_fraction = 0.95; /* the kernel may start the two times a moment apart */

const struct regul_kernel_name regul_kernel_names[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU"},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by that CPU's timer"},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "Accesses to a page that was not mapped yet"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that were served from memory"},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk"},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a thread to another CPU"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel mended"},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"cycles", HARDWARE(CPU_CYCLES), "Core cycles"},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "Bus cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS), "Retired instructions"},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "Retired branches"},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"cache-references", HARDWARE(CACHE_REFERENCES), "Cache accesses, on most CPUs to the last level"},
    {"cache-misses", HARDWARE(CACHE_MISSES), "Cache misses, on most CPUs in the last level"},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles spent waiting for instructions"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles spent waiting for data or a unit"},
    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS), "Reads of the first-level data cache"},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS), "Reads that missed the first-level data cache"},
    {"LLC-loads", CACHE(LL, READ, ACCESS), "Reads of the last-level cache"},
    {"LLC-load-misses", CACHE(LL, READ, MISS), "Reads that missed the last-level cache"},
    {"LLC-stores", CACHE(LL, WRITE, ACCESS), "Writes to the last-level cache"},
    {"LLC-store-misses", CACHE(LL, WRITE, MISS), "Writes that missed the last-level cache"},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS), "Reads that missed the data TLB"},
    {"node-loads", CACHE(NODE, READ, ACCESS), "Reads from memory, by NUMA node"},
    {"node-load-misses", CACHE(NODE, READ, MISS), "Reads from another NUMA node's memory"},
    {0},
};

/* These two return what follows the event in the text, or NULL. */
static const char *parse_numbers(const char *text, struct perf_event_attr *attr)
{
    uint64_t number[3];
    char *rest = NULL;
    for (size_t i = 0; i < REGUL_COUNT(number); i++, text = rest + 1) {
        number[i] = strtoull(text, &rest, 0);
        if (!isdigit((unsigned char)*text) || (i + 1 < REGUL_COUNT(number) && *rest != ':'))
            return NULL;
    }
    attr->type = number[0];
    attr->config = number[1];
    attr->config1 = number[2];
    return attr->type == number[0] ? rest : NULL;
}

static const char *parse_name(const char *text, struct perf_event_attr *attr)
{
    size_t length = strcspn(text, ":");
    for (const struct regul_kernel_name *known = regul_kernel_names; known->name; known++) {
        if (strlen(known->name) == length && strncasecmp(text, known->name, length) == 0) {
            attr->type = known->type;
            attr->config = known->config;
            return text + length;
        }
    }
    return parse_numbers(text, attr);
}

bool regul_kernel_event_parse(const char *name, struct perf_event_attr *attr)
{
    if (strncmp(name, REGUL_KERNEL_PREFIX, strlen(REGUL_KERNEL_PREFIX)) == 0)
        name += strlen(REGUL_KERNEL_PREFIX);
    *attr = (struct perf_event_attr){
        .size = sizeof *attr,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    const char *mode = parse_name(name, attr);
    if (!mode)
        return false;
    /* User mode is all that an ordinary user may count by default. */
    attr->exclude_kernel = !*mode || strcmp(mode, ":u") == 0;
    attr->exclude_user = strcmp(mode, ":k") == 0;
    attr->exclude_hv = attr->exclude_kernel || attr->exclude_user;
    return attr->exclude_hv || strcmp(mode, ":uk") == 0;
}

int regul_kernel_event_open(struct regul_kernel_event *event, const char *name)
{
    struct perf_event_attr attr;
    if (!regul_kernel_event_parse(name, &attr))
        return -ENXIO;
    /* An event that is off between samples costs nothing at a context switch and occupies no counter. */
    attr.disabled = 1;
    *event = (struct regul_kernel_event){.fd = regul_perf_open(&attr, 0, -1, -1)};
    if (event->fd < 0)
        return event->fd;
    int result = ioctl(event->fd, PERF_EVENT_IOC_ID, &event->id) < 0 ? -errno : 0;
    if (result < 0)
        close(event->fd);
    return result;
}

static bool still_ours(const struct regul_kernel_event *event)
{
    uint64_t id = 0;
    return ioctl(event->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event->id;
}

int regul_kernel_event_start(struct regul_kernel_event *event)
{
    if (!still_ours(event))
        return -EBADF;
    return ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

int64_t regul_kernel_event_stop(struct regul_kernel_event *event)
{
    struct regul_kernel_reading end;
    if (!still_ours(event))
        return -EBADF;
    if (ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0) < 0 || read(event->fd, &end, sizeof end) != sizeof end)
        return -EIO;
    bool whole = end.running_ns - event->start.running_ns >=
                 whole_running_fraction * (end.enabled_ns - event->start.enabled_ns);
    int64_t events = event->unscaled && !whole ? -EAGAIN : regul_kernel_event_scale(&event->start, &end);
    event->start = end;
    return events;
}

void regul_kernel_event_close(struct regul_kernel_event *event)
{
    if (still_ours(event))
        close(event->fd);
}

int64_t regul_kernel_event_scale(const struct regul_kernel_reading *start,
                                 const struct regul_kernel_reading *end)
{
    double enabled_ns = end->enabled_ns - start->enabled_ns;
    double running_ns = end->running_ns - start->running_ns;
    if (running_ns == 0 || running_ns < min_running_fraction * enabled_ns)
        return -EAGAIN;
    return (end->count - start->count) * (enabled_ns / running_ns);
}
