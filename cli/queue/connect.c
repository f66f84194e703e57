#include "cli/queue/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/util.h"
#include "libregul/config/settings.h"
#include "libregul/ipc/link.h"
#include "libregul/ipc/requests.h"
#include "libregul/ipc/sockets.h"
#include "libregul/ipc/spawn.h"

#define CONNECT_TIMEOUT_NS (20 * REGUL_SECOND)
#define RESTART_SECONDS 3
#define PAUSE_US 5000
#define MAX_LOG_BYTES (4 << 20)
#define START_LOCK_FILE "start.lock"

static enum {
    EITHER,
    SYSTEM,
    USER
} chosen_daemon;
static bool connected_before;
static char start_problem[PATH_MAX + 1024];

static int connect_user(void)
{
    struct regul_address address;
    regul_daemon_address(&address, false, REGUL_QUEUE_SOCKET);
    int fd = regul_connect_daemon(&address, SOCK_STREAM);
    char state[PATH_MAX];
    int folder_fd = fd >= 0 || fd == -EAGAIN || regul_path(state, sizeof state, REGUL_USER_STATE, NULL) < 0
                        ? -1
                        : open(state, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return fd;
    /* Try the socket in the state folder, through /proc because the path may be too long for an address. */
    snprintf(address.path, sizeof address.path, "/proc/self/fd/%d/%s", folder_fd, REGUL_QUEUE_SOCKET);
    fd = regul_connect_daemon(&address, SOCK_STREAM);
    close(folder_fd);
    return fd;
}

static int open_daemon_log(char path[static PATH_MAX], off_t *size)
{
    int error = regul_path(path, PATH_MAX, REGUL_USER_STATE, "reguld.log");
    if (error || (error = regul_make_parents(path, 0700)))
        return error;
    struct stat status;
    *size = stat(path, &status) == 0 && status.st_size < MAX_LOG_BYTES ? status.st_size : 0;
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (*size ? 0 : O_TRUNC), 0600);
    return fd < 0 ? -errno : fd;
}

/* The daemon's last line says why it ended. Warnings may come before it. */
static void explain_from_log(int log_fd, off_t start, const char *path)
{
    char tail[1024] = "";
    off_t end = lseek(log_fd, 0, SEEK_END);
    start = MAX(start, end - (off_t)sizeof tail);
    if (end - start > 1 && pread(log_fd, tail, end - start - 1, start) > 0) {
        const char *line = strrchr(tail, '\n');
        snprintf(start_problem, sizeof start_problem, "cannot start %s", line ? line + 1 : tail);
    } else {
        snprintf(start_problem, sizeof start_problem,
                 "cannot start reguld, and %s does not say why. Is the disk full?", path);
    }
}

static bool is_served_by(int fd, pid_t pid)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 || peer.pid == pid;
}

static int spawn_and_connect(void)
{
    char path[PATH_MAX];
    off_t log_size = 0;
    int log_fd = open_daemon_log(path, &log_size);
    pid_t pid = log_fd < 0
                    ? log_fd
                    : regul_spawn_daemon((char *[]){"reguld", NULL}, (int[]){-1, log_fd, log_fd}, 3, NULL);
    int fd = -1;
    bool ended = pid < 0;
    for (int64_t until_ns = regul_now_ns() + CONNECT_TIMEOUT_NS;
         fd < 0 && !ended && regul_now_ns() < until_ns;) {
        usleep(PAUSE_US);
        ended = waitpid(pid, NULL, WNOHANG) != 0;
        fd = connect_user();
    }
    /* A daemon that was started by hand came first. This one still waits for the lock, and must not get it.
     */
    if (fd >= 0 && !ended && !is_served_by(fd, pid) && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    if (pid < 0)
        snprintf(start_problem, sizeof start_problem,
                 "cannot start reguld: %s. It must be beside regul, and needs "
                 "a writable HOME or XDG_STATE_HOME.",
                 strerror(-pid));
    else if (fd < 0)
        explain_from_log(log_fd, log_size, path);
    if (log_fd >= 0)
        close(log_fd);
    return fd;
}

/* Of several commands at once, only the one that holds this lock starts a daemon. If the lock cannot be had
 * in time or at all, the daemon's own lock still keeps out a second one. */
static int start_user_daemon(const char **problem)
{
    char path[PATH_MAX];
    bool has_folder = regul_path(path, sizeof path, REGUL_USER_STATE, START_LOCK_FILE) == 0 &&
                      regul_make_parents(path, 0700) == 0;
    int lock_fd = has_folder ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1, fd = -1;
    for (int64_t until_ns = regul_now_ns() + CONNECT_TIMEOUT_NS; fd < 0 && regul_now_ns() < until_ns;) {
        bool is_taken = flock(lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
        fd = connect_user();
        if (!is_taken)
            break;
        usleep(PAUSE_US);
    }
    if (fd < 0)
        fd = spawn_and_connect();
    if (lock_fd >= 0)
        close(lock_fd);
    *problem = start_problem;
    return fd;
}

static bool user_has_queue(void)
{
    char path[PATH_MAX];
    return regul_path(path, sizeof path, REGUL_USER_STATE, REGUL_QUEUE_FILE) == 0 && access(path, F_OK) == 0;
}

/* Returns the seconds since the system's daemon last changed its runtime folder, for example by removing its
 * socket, or -1 if it has never run. */
static long system_daemon_age(void)
{
    char path[PATH_MAX];
    struct stat status;
    return regul_path(path, sizeof path, REGUL_SYSTEM_RUNTIME, NULL) == 0 && stat(path, &status) == 0
               ? labs(time(NULL) - status.st_mtime)
               : -1;
}

/* Once the system's daemon has run, never fall back to the user's: the same job number would name another
 * job there. Waits if the daemon seems to be restarting. */
static int connect_system(enum connect_mode mode)
{
    struct regul_address address;
    regul_daemon_address(&address, true, REGUL_QUEUE_SOCKET);
    bool expected = chosen_daemon == SYSTEM;
    for (int64_t until_ns = regul_now_ns() + CONNECT_TIMEOUT_NS;; usleep(10 * PAUSE_US)) {
        int fd = regul_connect_daemon(&address, SOCK_STREAM);
        long age = system_daemon_age();
        expected |= fd == -ECONNREFUSED || fd == -EAGAIN || (age >= 0 && age <= RESTART_SECONDS);
        if (fd >= 0 || age >= 0)
            chosen_daemon = SYSTEM;
        if (fd >= 0 || !expected || mode == CONNECT_ONLY || regul_now_ns() > until_ns)
            return fd;
    }
}

/* If this process was connected before, the daemon may be restarting, so wait briefly before starting one.
 * A job only waits, because a daemon that it started would be stopped along with the job. */
static int await_or_start_user_daemon(enum connect_mode mode, const char **problem)
{
    bool in_job = regul_variable(REGUL_JOB_VARIABLE);
    int fd = -1;
    int64_t until_ns = regul_now_ns() + (in_job             ? CONNECT_TIMEOUT_NS
                                         : connected_before ? RESTART_SECONDS * REGUL_SECOND
                                                            : 0);
    while (fd < 0 && regul_now_ns() < until_ns && usleep(10 * PAUSE_US) == 0)
        fd = connect_user();
    *problem = "no daemon is running, and a job may not start one. Run 'reguld' outside it.";
    if (fd >= 0 || in_job)
        return fd;
    if ((fd = start_user_daemon(problem)) >= 0 && mode == CONNECT_OR_RESUME)
        regul_message("started your daemon again, which resumes the queue.");
    return fd;
}

int client_connect(enum connect_mode mode, const char **problem)
{
    const char *only = regul_variable(REGUL_DAEMON_VARIABLE);
    *problem = REGUL_DAEMON_VARIABLE " must be 'user' or 'system'.";
    if (only && strcmp(only, "user") != 0 && strcmp(only, "system") != 0)
        return -1;
    if (only)
        chosen_daemon = strcmp(only, "system") == 0 ? SYSTEM : USER;

    int fd = chosen_daemon == USER ? -1 : connect_system(mode);
    *problem = "the system's daemon does not answer. Have it started, or set " REGUL_DAEMON_VARIABLE
               "=user for one of your own.";
    if (chosen_daemon == SYSTEM)
        return fd;
    *problem = NULL;
    fd = connect_user();
    if (fd < 0 && (mode == CONNECT_OR_START || (mode == CONNECT_OR_RESUME && user_has_queue())))
        fd = await_or_start_user_daemon(mode, problem);
    if (fd >= 0)
        chosen_daemon = USER, connected_before = true;
    return fd;
}
