/* A descriptor that the library keeps open inside a program, which may close it or reuse its number. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* When zeroed, it holds no file. */
struct regul_descriptor {
    int fd;
    dev_t device;
    ino_t inode;
};

/* Whether the limit on open files is high enough for regul to keep a few. Ask before opening one. */
bool regul_descriptor_may_keep(void);

/* Takes over fd and moves it to a high number, since programs count on getting the low ones. Returns false on
 * failure, or if fd is negative. */
bool regul_descriptor_keep(struct regul_descriptor *descriptor, int fd);

/* Whether the number still refers to the file that was kept. */
bool regul_descriptor_held(const struct regul_descriptor *descriptor);

/* Closes the file if it is still held, and zeroes the descriptor. */
void regul_descriptor_close(struct regul_descriptor *descriptor);
