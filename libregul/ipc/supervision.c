#include "libregul/ipc/supervision.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libregul/ipc/spawn.h"

#define T struct regul_job_start
REGUL_LAYOUT(regul_job_start_layout, REGUL_FRAME_LAUNCH, T, REGUL_AMOUNT(1, T, id),
             REGUL_STRINGS(2, T, command, REGUL_MAX_COMMAND_BYTES), REGUL_STRINGS(3, T, environment, INT_MAX),
             REGUL_TEXT(4, T, folder, PATH_MAX), REGUL_NUMBER(5, T, umask, 0, 0777),
             REGUL_FLAG(6, T, switch_user), REGUL_AMOUNT(7, T, uid), REGUL_AMOUNT(8, T, gid),
             REGUL_BYTES(9, T, groups, INT_MAX), REGUL_AMOUNT(10, T, timeout_ns),
             REGUL_TEXT(11, T, cgroup, PATH_MAX), REGUL_AMOUNT(12, T, open_files),
             REGUL_NUMBER(13, T, dies_with, 0, INT_MAX), REGUL_BYTES(14, T, limits, INT_MAX),
             REGUL_NUMBER(15, T, nice, -20, 19), REGUL_AMOUNT(16, T, max_memory_bytes),
             REGUL_AMOUNT(17, T, max_log_bytes));
#undef T

#define T struct regul_order
REGUL_LAYOUT(regul_order_layout, REGUL_FRAME_ORDER, T, REGUL_NUMBER(1, T, action, 0, 255),
             REGUL_AMOUNT(2, T, lease_ns), REGUL_BLOCK(3, T, cpus));
#undef T

#define T struct regul_record
REGUL_LAYOUT(regul_record_layout, REGUL_FRAME_RECORD, T, REGUL_FLAG(1, T, started), REGUL_FLAG(2, T, ended),
             REGUL_FLAG(3, T, cancelled), REGUL_FLAG(4, T, timed_out), REGUL_NUMBER(5, T, status, 0, 0xffff),
             REGUL_NUMBER(6, T, pid, 0, INT_MAX), REGUL_AMOUNT(7, T, run_ns), REGUL_AMOUNT(8, T, cpu_ns),
             REGUL_AMOUNT(9, T, fill_cpu_ns), REGUL_AMOUNT(10, T, resident_bytes), REGUL_FLAG(11, T, counted),
             REGUL_AMOUNT(12, T, cache_misses), REGUL_NUMBER(13, T, ended_at_ns, 0, INT64_MAX),
             REGUL_TEXT(14, T, cgroup, PATH_MAX), REGUL_FLAG(15, T, active), REGUL_FLAG(16, T, over_memory),
             REGUL_FLAG(17, T, over_log));
#undef T

static int write_at_start(int fd, const void *bytes, size_t size)
{
    ssize_t written = pwrite(fd, bytes, size, 0);
    return written < 0 ? -errno : (size_t)written < size ? -ENOSPC : 0;
}

/* The job's environment goes in a file. As the supervisor's own, it would act with the daemon's rights. */
static int launch_file(const struct regul_job_start *launch)
{
    int fd = memfd_create("launch", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    size_t size = regul_encode(NULL, 0, &regul_job_start_layout, launch);
    char *frame = malloc(size);
    int error = frame ? write_at_start(fd, frame, regul_encode(frame, size, &regul_job_start_layout, launch))
                      : -ENOMEM;
    free(frame);
    if (error)
        close(fd);
    return error ? error : fd;
}

pid_t regul_start_supervisor(const struct regul_job_start *launch, int output_fd, int record_fd,
                             int listener_fd, int *socket_fd)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    int launch_fd = launch_file(launch);
    pid_t pid = launch_fd;
    if (launch_fd >= 0) {
        sigset_t all;
        sigfillset(&all);
        int fds[REGUL_SUPERVISOR_FDS] = {-1,        output_fd, output_fd,  launch_fd,
                                         record_fd, pair[1],   listener_fd};
        pid = regul_spawn_daemon((char *[]){"regul-keeper", "--keep", NULL}, fds, REGUL_SUPERVISOR_FDS, &all);
        close(launch_fd);
    }
    close(pair[1]);
    if (pid < 0)
        close(pair[0]);
    else
        *socket_fd = pair[0];
    return pid;
}

int regul_write_record(int fd, const struct regul_record *record)
{
    char room[REGUL_PACKET_BYTES] = {0};
    if (regul_encode(room, sizeof room, &regul_record_layout, record) > sizeof room)
        return -EMSGSIZE;
    return write_at_start(fd, room, sizeof room);
}

int regul_read_record(int fd, struct regul_record *record, char room[static REGUL_PACKET_BYTES])
{
    *record = (struct regul_record){.cgroup = ""};
    ssize_t length = pread(fd, room, REGUL_PACKET_BYTES, 0);
    if (length < REGUL_HEADER_BYTES)
        return length < 0 ? -errno : -EBADMSG;
    int64_t size = regul_frame_size(room);
    struct regul_record decoded;
    if (size < 0 || size > length || regul_decode(room, size, &regul_record_layout, &decoded) < 0)
        return -EBADMSG;
    *record = decoded;
    return 0;
}
