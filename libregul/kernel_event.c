#include "libregul/kernel_event.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/util.h"

#define CACHE(level, operation, result)                                                                      \
    (PERF_COUNT_HW_CACHE_##level | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                                 \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const double least_running_part = 0.1;

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, CACHE(L1D, READ, MISS)},
    {"LLC-loads", PERF_TYPE_HW_CACHE, CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, CACHE(LL, READ, MISS)},
    {"LLC-store-misses", PERF_TYPE_HW_CACHE, CACHE(LL, WRITE, MISS)},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
};

static bool parse_numbers(const char *text, struct perf_event_attr *attr)
{
    uint64_t number[3];
    for (size_t i = 0; i < REGUL_COUNT(number); i++) {
        char *rest;
        number[i] = strtoull(text, &rest, 0);
        if (!isdigit((unsigned char)*text) || *rest != (i + 1 < REGUL_COUNT(number) ? ':' : '\0'))
            return false;
        text = rest + 1;
    }
    attr->type = number[0];
    attr->config = number[1];
    attr->config1 = number[2];
    return attr->type == number[0];
}

bool regul_kernel_event_parse(const char *name, struct perf_event_attr *attr)
{
    if (strncmp(name, REGUL_KERNEL_PREFIX, strlen(REGUL_KERNEL_PREFIX)) != 0)
        return false;
    name += strlen(REGUL_KERNEL_PREFIX);
    *attr = (struct perf_event_attr){
        .size = sizeof *attr,
        .exclude_kernel = 1, /* all that an ordinary user may count by default */
        .exclude_hv = 1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    for (size_t i = 0; i < REGUL_COUNT(generic_events); i++) {
        if (strcasecmp(name, generic_events[i].name) == 0) {
            attr->type = generic_events[i].type;
            attr->config = generic_events[i].config;
            return true;
        }
    }
    return parse_numbers(name, attr);
}

int regul_kernel_event_open(struct regul_kernel_event *event, const char *name)
{
    struct perf_event_attr attr;
    if (!regul_kernel_event_parse(name, &attr))
        return -ENXIO;
    /* An event that is off between samples costs nothing at a context switch and takes nobody's counter. */
    attr.disabled = 1;
    *event = (struct regul_kernel_event){
        .fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)};
    if (event->fd < 0)
        return -errno;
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
    int64_t events = regul_kernel_event_scale(&event->start, &end);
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
    if (running_ns == 0 || running_ns < least_running_part * enabled_ns)
        return -EAGAIN;
    return (end->count - start->count) * (enabled_ns / running_ns);
}
