/* A descriptor that the library keeps open within a program, which may close it or reuse its number. */
#ifndef REGUL_BASE_DESCRIPTOR_H
#define REGUL_BASE_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/types.h>

/* It starts zeroed, and holds nothing then. */
struct regul_descriptor {
    int fd;
    dev_t device;
    ino_t inode;
};

/* Takes over fd, and moves it away from the low numbers, which programs expect to be theirs. */
bool regul_descriptor_keep(struct regul_descriptor *descriptor, int fd);

/* Whether the number still stands for the file that was kept. */
bool regul_descriptor_held(const struct regul_descriptor *descriptor);

#endif
