#include "libregul/ipc/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/compat.h"
#include "libregul/base/message.h"

/* reguld lies beside regul. It starts itself through /proc, which still works after an upgrade. */
static const char *daemon_path(char path[static PATH_MAX])
{
    if (strcmp(regul_message_prefix, "reguld") == 0)
        return "/proc/self/exe";
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof "reguld");
    char *slash = length > 0 ? memrchr(path, '/', length) : NULL;
    if (!slash)
        return "reguld";
    memcpy(slash + 1, "reguld", sizeof "reguld");
    return access(path, X_OK) == 0 ? path : "reguld";
}

struct closing {
    posix_spawn_file_actions_t *actions;
    int error;
};

/* EBADF means that the number is above the limit on open files, where posix_spawn can close nothing. */
static void close_in_child(int fd, void *context)
{
    struct closing *closing = context;
    int error = fcntl(fd, F_GETFD) & FD_CLOEXEC ? 0 : posix_spawn_file_actions_addclose(closing->actions, fd);
    if (error && error != EBADF)
        closing->error = error;
}

/* Each descriptor is first copied above all the others, so that none is overwritten before it is copied. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
    int above = count, error = 0;
    for (int i = 0; i < count; i++)
        if (fds[i] >= above)
            above = fds[i] + 1;
    for (int i = 0; i < count && !error; i++)
        if (fds[i] >= 0)
            error = posix_spawn_file_actions_adddup2(actions, fds[i], above + i);
    for (int i = 0; i < count && !error; i++)
        error = fds[i] >= 0 ? posix_spawn_file_actions_adddup2(actions, above + i, i)
                            : posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
    for (int i = 0; i < count && !error; i++)
        if (fds[i] >= 0)
            error = posix_spawn_file_actions_addclose(actions, above + i);
    struct closing closing = {actions, error};
    regul_each_descriptor(count, close_in_child, &closing);
    return closing.error;
}

pid_t regul_spawn(const char *program, char *const *argv, char *const *environment, const int *fds, int count,
                  const sigset_t *blocked)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, blocked ? blocked : &none);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);

    pid_t pid = 0;
    int error = arrange_descriptors(&actions, fds, count);
    if (!error)
        error = posix_spawnp(&pid, program, &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error ? -error : pid;
}

pid_t regul_spawn_daemon(char *const *argv, const int *fds, int count, const sigset_t *blocked)
{
    char path[PATH_MAX];
    size_t size = 0, kept = 0;
    while (environ[size])
        size++;
    char *environment[size + 1];
    /* A preloaded profiler is meant for the caller, and so is the socket that tells systemd of a start. */
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 &&
            strncmp(*variable, "NOTIFY_SOCKET=", strlen("NOTIFY_SOCKET=")) != 0)
            environment[kept++] = *variable;
    environment[kept] = NULL;
    return regul_spawn(daemon_path(path), argv, environment, fds, count, blocked);
}
