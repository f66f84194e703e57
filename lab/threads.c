#include "lab/threads.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool add(struct lab_threads *list, pid_t id)
{
    if (list->count == list->room) {
        pid_t *ids = reallocarray(list->ids, 2 * list->room + 64, sizeof *ids);
        if (!ids)
            return false;
        list->ids = ids;
        list->room = 2 * list->room + 64;
    }
    list->ids[list->count++] = id;
    return true;
}

bool lab_threads_add_children(struct lab_threads *processes, pid_t pid, pid_t thread)
{
    char path[64], word[16];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
    FILE *file = fopen(path, "re");
    bool added = true;
    while (file && added && fscanf(file, "%15s", word) == 1)
        added = add(processes, (pid_t)strtol(word, NULL, 10));
    if (file)
        fclose(file);
    return added;
}

static bool add_process(struct lab_threads *threads, struct lab_threads *processes, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    bool added = true;
    for (struct dirent *entry; folder && added && (entry = readdir(folder));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        added = thread == 0 || (add(threads, thread) && lab_threads_add_children(processes, pid, thread));
    }
    if (folder)
        closedir(folder);
    return added;
}

int lab_threads_list(struct lab_threads *threads, pid_t pid)
{
    struct lab_threads processes = {0};
    *threads = (struct lab_threads){0};
    bool added = add(&processes, pid);
    for (size_t i = 0; added && i < processes.count; i++)
        added = processes.ids[i] == getpid() || add_process(threads, &processes, processes.ids[i]);
    free(processes.ids);
    return added ? 0 : -ENOMEM;
}
