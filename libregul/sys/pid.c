#include "libregul/sys/pid.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

/* The fields of proc_pid_stat(5), by its numbers. */
enum {
    PARENT = 4,
    USER_TICKS = 14,
    SYSTEM_TICKS,
    REAPED_USER_TICKS,
    REAPED_SYSTEM_TICKS,
    THREADS = 20,
    START_TICKS = 22,
    RESIDENT_PAGES = 24,
};

int regul_pid_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool regul_pid_read(int fd, struct regul_pid_status *status)
{
    char text[1024];
    int file = openat(fd, "stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = '\0';
    /* The name may hold brackets and spaces of its own. */
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(at - name - 1), name + 1);
    status->state = at[2];
    at += 3;
    int64_t field[RESIDENT_PAGES + 1];
    for (int i = PARENT; i <= RESIDENT_PAGES; i++)
        field[i] = strtoll(at, &at, 10);
    int64_t tick_ns = REGUL_SECOND / sysconf(_SC_CLK_TCK);
    status->parent = (pid_t)field[PARENT];
    status->threads = (int)field[THREADS];
    status->cpu_ns = (field[USER_TICKS] + field[SYSTEM_TICKS]) * tick_ns;
    status->reaped_cpu_ns = (field[REAPED_USER_TICKS] + field[REAPED_SYSTEM_TICKS]) * tick_ns;
    status->started_ns = field[START_TICKS] * tick_ns;
    status->resident_bytes = field[RESIDENT_PAGES] * getpagesize();
    return true;
}

/* A container's filter may refuse the call with EPERM instead of ENOSYS. */
bool regul_pid_has_signal_call(void)
{
    static int answer;
    if (!answer)
        answer = syscall(SYS_pidfd_send_signal, -1, 0, NULL, 0) < 0 && errno == EBADF ? 1 : -1;
    return answer > 0;
}

/* While this holds, the pid has not been reused. It needs no free descriptor. */
static bool exists(int fd)
{
    struct stat status;
    return fstatat(fd, "stat", &status, 0) == 0;
}

/* The kernel holds a socket's owner by reference and not by number. So the process is made the owner, its
 * identity is checked after that, and a datagram then raises the signal. Unlike a pipe, a datagram socket
 * raises nothing when its peer is closed, so the caller's death cannot repeat a SIGSTOP. */
static bool signal_as_socket_owner(int fd, pid_t pid, int signal)
{
    static int ends[2] = {-1, -1};
    int made[2];
    if (ends[0] < 0) {
        if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, made) < 0)
            return false;
        memcpy(ends, made, sizeof ends);
    }
    char byte = 0;
    return fcntl(ends[0], F_SETOWN, pid) == 0 && fcntl(ends[0], F_SETSIG, signal) == 0 &&
           fcntl(ends[0], F_SETFL, O_ASYNC | O_NONBLOCK) == 0 && exists(fd) &&
           write(ends[1], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1;
}

bool regul_pid_signal(int fd, pid_t pid, int signal)
{
    if (regul_pid_has_signal_call())
        return syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0) == 0;
    bool permitted = kill(pid, 0) == 0; /* this sends nothing */
    return permitted && (signal ? signal_as_socket_owner(fd, pid, signal) : exists(fd));
}
