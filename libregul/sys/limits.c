#include "libregul/sys/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/sys/cgroup.h"
#include "libregul/sys/proc.h"

#define MEMORY_MARGIN_BYTES (16 << 20)
#define MEMORY_PARTS 32 /* regul takes at most one of them */
#define TASK_MARGIN 32

static int64_t soft_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : INT64_MAX;
}

static int64_t status_bytes(const char *field)
{
    return 1024 * MAX(regul_proc_status(0, field), 0);
}

static int64_t room_under(int resource, const char *field)
{
    int64_t limit = soft_limit(resource);
    return limit == INT64_MAX ? limit : limit - status_bytes(field);
}

/* New mappings count as locked only after mlockall, and only for a process without CAP_IPC_LOCK. This one is
 * neither private nor shared, so it always fails. The kernel checks the limit first. */
static int64_t room_to_lock(void)
{
    int64_t limit = soft_limit(RLIMIT_MEMLOCK);
    bool applies = limit < INT64_MAX &&
                   mmap(NULL, (size_t)limit + 1, PROT_NONE, MAP_ANONYMOUS, -1, 0) == MAP_FAILED &&
                   errno == EAGAIN;
    return applies ? limit - status_bytes("VmLck") : INT64_MAX;
}

int64_t regul_limits_spare_memory(void)
{
    int64_t rooms[] = {room_under(RLIMIT_AS, "VmSize"), room_under(RLIMIT_DATA, "VmData"), room_to_lock()};
    int64_t room = MIN(MIN(rooms[0], rooms[1]), rooms[2]);
    return room == INT64_MAX ? room : MAX(room - MEMORY_MARGIN_BYTES, 0) / MEMORY_PARTS;
}

/* A task folder has one link for each thread, and the usual two. */
static bool add_threads(pid_t pid, void *count)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    if (stat(path, &status) == 0 && status.st_uid == getuid())
        *(int64_t *)count += (int64_t)status.st_nlink - 2;
    return true;
}

/* Counting the user's tasks takes milliseconds. So the last count, plus all tasks that the machine has gained
 * since, serves for as long as that is low enough. */
static bool user_has_room(int64_t tasks)
{
    static int64_t counted, on_machine_then;
    int64_t limit = soft_limit(RLIMIT_NPROC);
    if (limit == INT64_MAX || getuid() == 0)
        return true;
    int64_t on_machine = regul_proc_task_count();
    if (on_machine > 0 && counted + MAX(on_machine - on_machine_then, 0) + tasks <= limit)
        return true;
    on_machine_then = on_machine;
    counted = 0;
    regul_proc_each_id(AT_FDCWD, "/proc", add_threads, &counted);
    return counted + tasks <= limit;
}

bool regul_limits_allow_tasks(int tasks)
{
    static struct regul_cgroup cgroup; /* kept, since a machine can have thousands of mounts to search */
    static bool located;
    if (!located)
        regul_cgroup_locate(&cgroup, "", "pids");
    located = true;
    return user_has_room(tasks + TASK_MARGIN) && regul_cgroup_spare_tasks(&cgroup) >= tasks + TASK_MARGIN;
}
