#include "lab/group.h"

#include <errno.h>
#include <unistd.h>

#include "libregul/sys/perf.h"

#define MAX_RETRIES 100

static int open_leader(struct lab_group *group, struct perf_event_attr attr)
{
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.read_format |= PERF_FORMAT_GROUP;
    attr.exclude_user = 0;
    attr.exclude_kernel = attr.exclude_hv = 1;
    group->fd = regul_perf_open(&attr, 0, -1, -1);
    group->open = group->fd >= 0;
    return group->fd;
}

int lab_group_join(struct lab_group *group, const struct perf_event_attr *attr, int *slot)
{
    if (group->members == LAB_MAX_MEMBERS)
        return -ENOSPC;
    if (!group->open && open_leader(group, *attr) < 0)
        return group->fd;
    struct perf_event_attr member = *attr;
    member.disabled = member.enable_on_exec = 0; /* a member is enabled with its leader */
    int fd = regul_perf_open(&member, 0, -1, group->fd);
    if (fd >= 0)
        *slot = ++group->members;
    return fd;
}

/* While a thread exits, its inherited copy of the group is incomplete, and read() fails with ECHILD. */
void lab_group_read(struct lab_group *group)
{
    for (int tries = 0; group->open && tries < MAX_RETRIES; tries++) {
        if (read(group->fd, &group->last, sizeof group->last) >= 0 || errno != ECHILD)
            return;
        usleep(100);
    }
}

struct regul_kernel_reading lab_group_reading(const struct lab_group *group, int slot)
{
    return (struct regul_kernel_reading){group->last.values[slot], group->last.enabled_ns,
                                         group->last.running_ns};
}
