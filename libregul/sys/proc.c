#include "libregul/sys/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

const char *regul_proc_stat_read(int fd)
{
    static char text[160 * (CPU_SETSIZE + 1)];
    ssize_t length = pread(fd, text, sizeof text - 1, 0);
    if (length <= 0)
        return NULL;
    text[length] = '\0';
    return text;
}

bool regul_proc_stat_next(const char **cursor, struct regul_cpu_ticks *ticks)
{
    char *at = strstr(*cursor, "\ncpu"); /* this skips the first line, which is the sum of all CPUs */
    unsigned long cpu = at ? strtoul(at + 4, &at, 10) : CPU_SETSIZE;
    if (cpu >= CPU_SETSIZE)
        return false;
    ticks->cpu = (int)cpu;
    int64_t *columns[] = {&ticks->user,   &ticks->nice, &ticks->system, &ticks->idle,
                          &ticks->iowait, &ticks->irq,  &ticks->softirq};
    for (size_t i = 0; i < REGUL_COUNT(columns); i++)
        *columns[i] = strtoll(at, &at, 10);
    *cursor = at;
    return true;
}

int64_t regul_meminfo_bytes(const char *field)
{
    char text[512];
    const char *at = regul_read_file("/proc/meminfo", text, sizeof text) > 0 ? strstr(text, field) : NULL;
    return at ? 1024 * strtoll(at + strlen(field), NULL, 10) : -1;
}

int64_t regul_proc_status(pid_t pid, const char *field)
{
    char text[4096], label[32], path[32] = "/proc/thread-self/status";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    int length = snprintf(label, sizeof label, "\n%s:", field);
    const char *at = regul_read_file(path, text, sizeof text) > 0 ? strstr(text, label) : NULL;
    return at ? strtoll(at + length, NULL, 10) : -1;
}

int64_t regul_proc_task_count(void)
{
    char text[128];
    const char *slash = regul_read_file("/proc/loadavg", text, sizeof text) > 0 ? strchr(text, '/') : NULL;
    return slash ? strtoll(slash + 1, NULL, 10) : -1;
}

/* readdir would call malloc, and a program may get here from a signal handler, by calling fork. */
bool regul_proc_each_id(int dir_fd, const char *path, regul_pid_visitor *visit, void *context)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return true;
    _Alignas(struct dirent64) char entries[1024];
    bool go_on = true;
    for (long size; go_on && (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;)
        for (const char *at = entries; go_on && at < entries + size;) {
            const struct dirent64 *entry = (const void *)at;
            pid_t id = (pid_t)strtol(at + offsetof(struct dirent64, d_name), NULL, 10);
            go_on = id <= 0 || visit(id, context);
            at += entry->d_reclen;
        }
    close(fd);
    return go_on;
}

struct child_walk {
    int dir_fd;
    const char *tasks;
    regul_pid_visitor *visit;
    void *context;
};

static bool visit_children_of(pid_t thread, void *context)
{
    const struct child_walk *walk = context;
    char path[PATH_MAX], word[16];
    snprintf(path, sizeof path, "%s/%d/children", walk->tasks, (int)thread);
    int fd = openat(walk->dir_fd, path, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    bool go_on = true;
    while (file && go_on && fscanf(file, "%15s", word) == 1)
        go_on = walk->visit((pid_t)strtol(word, NULL, 10), walk->context);
    if (file)
        fclose(file);
    else if (fd >= 0)
        close(fd);
    return go_on;
}

bool regul_proc_each_child(int dir_fd, const char *tasks, regul_pid_visitor *visit, void *context)
{
    struct child_walk walk = {dir_fd, tasks, visit, context};
    return regul_proc_each_id(dir_fd, tasks, visit_children_of, &walk);
}
