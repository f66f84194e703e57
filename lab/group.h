/* Lets a command's software events be read together. The kernel interrupts each running thread for every
 * read, which is most of what a recording costs. Hardware events stay apart, so that they can take turns. */
#ifndef REGUL_LAB_GROUP_H
#define REGUL_LAB_GROUP_H

#include "libregul/counters/kernel_event.h"

#define LAB_MAX_MEMBERS 64

/* It starts zeroed, and lasts as long as the process. */
struct lab_group {
    bool open;
    int fd, members;
    struct {
        uint64_t count, enabled_ns, running_ns, values[1 + LAB_MAX_MEMBERS];
    } last; /* as read() gives it, with the leader first */
};

/* Opens an event in the group, for the commands that this thread will start. Returns its descriptor and sets
 * its slot, or returns -1 with errno set. */
int lab_group_join(struct lab_group *group, const struct perf_event_attr *attr, int *slot);

void lab_group_read(struct lab_group *group);

/* A member's part of the last reading. */
struct regul_kernel_reading lab_group_reading(const struct lab_group *group, int slot);

#endif
