#include "lab/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libregul/sys/proc.h"

static bool append(pid_t id, void *context)
{
    struct lab_threads *list = context;
    if (list->count == list->capacity) {
        pid_t *ids = reallocarray(list->ids, 2 * list->capacity + 64, sizeof *ids);
        if (!ids)
            return false;
        list->ids = ids;
        list->capacity = 2 * list->capacity + 64;
    }
    list->ids[list->count++] = id;
    return true;
}

static bool add_process(struct lab_threads *threads, struct lab_threads *processes, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return regul_proc_each_id(AT_FDCWD, path, append, threads) &&
           regul_proc_each_child(AT_FDCWD, path, append, processes);
}

int lab_threads_list(struct lab_threads *threads, pid_t pid)
{
    struct lab_threads processes = {0};
    *threads = (struct lab_threads){0};
    bool added = append(pid, &processes);
    for (size_t i = 0; added && i < processes.count; i++)
        added = processes.ids[i] == getpid() || add_process(threads, &processes, processes.ids[i]);
    free(processes.ids);
    return added ? 0 : -ENOMEM;
}
