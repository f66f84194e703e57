/* The threads of a process and of its descendants, as /proc shows them at one moment. */
#pragma once

#include <sys/types.h>

struct lab_threads {
    pid_t *ids;
    size_t count, capacity;
};

/* Returns 0 or -ENOMEM, and in both cases the ids must be freed. The calling process is left out. */
int lab_threads_list(struct lab_threads *threads, pid_t pid);
