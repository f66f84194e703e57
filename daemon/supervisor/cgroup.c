#include "daemon/supervisor/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

/* Version 1 shows the lack of a limit as a number just below 2^63. */
#define NO_LIMIT_BYTES (INT64_MAX / 2)

static bool lists_caller(const char *folder)
{
    char path[PATH_MAX + 16], line[32];
    snprintf(path, sizeof path, "%s/cgroup.procs", folder);
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strtol(line, NULL, 10) == getpid();
    if (file)
        fclose(file);
    return found;
}

static bool holds(const struct mntent *mount, const char *controller)
{
    return controller ? strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, controller)
                      : strcmp(mount->mnt_type, "cgroup2") == 0;
}

/* A container may mount only its own cgroup, so the mount point itself is a candidate too. */
bool cgroup_find_own(char folder[static PATH_MAX], const char *controller)
{
    char text[2 * PATH_MAX] = "\n", mark[32] = "\n0::";
    if (controller)
        snprintf(mark, sizeof mark, ":%s:", controller);
    regul_read_file("/proc/self/cgroup", text + 1, sizeof text - 1);
    char *group = strstr(text, mark);
    FILE *mounts = group ? setmntent("/proc/self/mounts", "re") : NULL;
    bool found = false;
    if (mounts) {
        group += strlen(mark);
        group[strcspn(group, "\n")] = '\0';
        for (struct mntent *mount; !found && (mount = getmntent(mounts));)
            for (int whole = 1; whole >= 0 && !found && holds(mount, controller); whole--)
                found = snprintf(folder, PATH_MAX, "%s%s", mount->mnt_dir, whole ? group : "") < PATH_MAX &&
                        lists_caller(folder);
        endmntent(mounts);
    }
    if (!found)
        folder[0] = '\0';
    return found;
}

/* Moving a process in afterwards would hold up every other job's freezer for tens of milliseconds. */
pid_t cgroup_fork(const char *folder, int *freezer_fd)
{
    if (mkdir(folder, 0755) < 0)
        return -1;
    int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = folder_fd < 0 ? -1 : openat(folder_fd, "cgroup.freeze", O_WRONLY | O_CLOEXEC);
    struct clone_args arguments = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = folder_fd};
    pid_t pid = fd < 0 ? -1 : (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (folder_fd >= 0)
        close(folder_fd);
    if (pid > 0)
        *freezer_fd = fd;
    else if (fd >= 0)
        close(fd);
    if (pid < 0)
        rmdir(folder);
    return pid;
}

bool cgroup_freeze(int freezer_fd, bool frozen)
{
    return pwrite(freezer_fd, frozen ? "1" : "0", 1, 0) == 1;
}

void cgroup_release(const char *folder)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/cgroup.freeze", folder);
    int fd = *folder ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    cgroup_freeze(fd, false);
    close(fd);
    rmdir(folder);
}

/* Returns the number after key in a file, or 0. */
static int64_t number_in(const char *folder, int length, const char *name, const char *key)
{
    char path[PATH_MAX + 16], text[4096];
    snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
    const char *at = regul_read_file(path, text, sizeof text) > 0 ? strstr(text, key) : NULL;
    return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

static int64_t free_within(const char *folder, int length)
{
    static const struct {
        const char *limit, *usage, *active_cache, *inactive_cache;
    } versions[] = {
        {"memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_active_file ", "\ntotal_inactive_file "},
    };
    for (size_t i = 0; i < REGUL_COUNT(versions); i++) {
        int64_t limit = number_in(folder, length, versions[i].limit, "");
        if (limit > 0 && limit < NO_LIMIT_BYTES)
            return limit - number_in(folder, length, versions[i].usage, "") +
                   number_in(folder, length, "memory.stat", versions[i].active_cache) +
                   number_in(folder, length, "memory.stat", versions[i].inactive_cache);
    }
    return INT64_MAX;
}

int64_t cgroup_free_bytes(const char *folder)
{
    int64_t least = INT64_MAX;
    for (const char *end = strchr(folder, '\0'); end && end > folder;
         end = memrchr(folder, '/', end - folder)) {
        int64_t bytes = free_within(folder, (int)(end - folder));
        least = MIN(least, bytes);
    }
    return least;
}
