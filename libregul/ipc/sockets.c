#include "libregul/ipc/sockets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "libregul/base/paths.h"

static int open_socket(const char *path, int type, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (!length || length >= sizeof address->sun_path)
        return length ? -ENAMETOOLONG : -ENOENT;
    memcpy(address->sun_path, path, length + 1);
    int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

static int close_and_fail(int fd, int error)
{
    close(fd);
    return -error;
}

int regul_listen(const char *path, int type, mode_t mode)
{
    struct sockaddr_un address;
    int fd = open_socket(path, type, &address);
    if (fd < 0)
        return fd;
    unlink(path);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(path, mode) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return close_and_fail(fd, errno);
    return fd;
}

/* A socket takes the lowest free descriptor, which another of a program's threads may be counting on, so
 * none is opened if the path does not exist. */
int regul_connect(const char *path, int type)
{
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return -ENOENT;
    struct sockaddr_un address;
    int fd = open_socket(path, type, &address);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return close_and_fail(fd, errno);
    return fd;
}

void regul_daemon_address(struct regul_address *address, bool system, const char *name)
{
    const char *only = secure_getenv(REGUL_DAEMON_VARIABLE);
    enum regul_folder folder = system ? REGUL_SYSTEM_RUNTIME : REGUL_USER_RUNTIME;
    address->must_be_own = !system;
    if ((only && strcmp(only, system ? "user" : "system") == 0) ||
        regul_path(address->path, sizeof address->path, folder, name) < 0)
        address->path[0] = '\0';
}

int regul_connect_daemon(const struct regul_address *address, int type)
{
    int fd = regul_connect(address->path, type);
    if (fd < 0 || !address->must_be_own)
        return fd;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid())
        return close_and_fail(fd, EPERM);
    return fd;
}
