/* Preloaded into reguld. It counts the calls that change files or tell others of a change, and makes one of
 * them go wrong:
 *
 *   FAULT_KILL_AT=N     the daemon is killed at the Nth call, before or after it, or halfway through a write
 *   FAULT_FAIL_AT=N     from the Nth call on, FAULT_FAILURES calls that write to the disk fail with
 * FAULT_ERRNO */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static atomic_long calls;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool is_time_to_die(void)
{
    return ++calls == setting("FAULT_KILL_AT");
}

static void pass_point(void)
{
    if (is_time_to_die())
        kill(getpid(), SIGKILL);
}

static bool must_fail(void)
{
    long first = setting("FAULT_FAIL_AT");
    bool fails = first && calls >= first && calls < first + setting("FAULT_FAILURES");
    if (fails)
        errno = (int)setting("FAULT_ERRNO");
    return fails;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, failure)                                                     \
    type name parameters                                                                                     \
    {                                                                                                        \
        pass_point();                                                                                        \
        if ((failure) && must_fail())                                                                        \
            return (failure) < 0 ? -1 : errno;                                                               \
        type result = NEXT(name) arguments;                                                                  \
        pass_point();                                                                                        \
        return result;                                                                                       \
    }

// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
WRAP(int, fdatasync, (int fd), (fd), -1)
WRAP(int, fsync, (int fd), (fd), -1)
WRAP(int, ftruncate64, (int fd, off64_t size), (fd, size), -1)
WRAP(int, posix_fallocate, (int fd, off_t offset, off_t size), (fd, offset, size), 1)
WRAP(int, rename, (const char *from, const char *to), (from, to), -1)
WRAP(int, unlink, (const char *path), (path), 0)
WRAP(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags), 0)
WRAP(int, posix_spawnp,
     (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,
      const posix_spawnattr_t *attributes, char *const argv[], char *const environment[]),
     (pid, file, actions, attributes, argv, environment), 1)

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    if (is_time_to_die()) {
        NEXT(pwrite64)(fd, bytes, size / 2, offset);
        kill(getpid(), SIGKILL);
    }
    return must_fail() ? -1 : NEXT(pwrite64)(fd, bytes, size, offset);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return pwrite64(fd, bytes, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
