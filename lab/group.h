/* A perf event group, so that one read() gets all of a command's software events. Each read interrupts every
 * running thread, which is most of a recording's cost. Hardware events stay out, to be multiplexed. */
#pragma once

#include "libregul/counters/kernel_event.h"

#define LAB_MAX_MEMBERS 64

/* A group starts zeroed, and is never closed. */
struct lab_group {
    bool open;
    int fd, members;
    struct {
        uint64_t count, enabled_ns, running_ns, values[1 + LAB_MAX_MEMBERS];
    } last; /* the last result of read(); the leader's value is first */
};

/* Opens an event in the group, for the commands that this thread will start. Returns its descriptor and sets
 * its slot, or returns -errno. */
int lab_group_join(struct lab_group *group, const struct perf_event_attr *attr, int *slot);

void lab_group_read(struct lab_group *group);

/* Returns one member's values from the last lab_group_read. */
struct regul_kernel_reading lab_group_reading(const struct lab_group *group, int slot);
