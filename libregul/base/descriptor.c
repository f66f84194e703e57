#include "libregul/base/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/guard.h"

#define PREFERRED_FD 200

bool regul_descriptor_keep(struct regul_descriptor *descriptor, int fd)
{
    *descriptor = (struct regul_descriptor){0};
    if (fd < 0)
        return false;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);
    if (moved < 0)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    struct stat status;
    if (moved < 0 || fstat(moved, &status) < 0)
        return false;
    *descriptor = (struct regul_descriptor){moved, status.st_dev, status.st_ino};
    return true;
}

bool regul_descriptor_held(const struct regul_descriptor *descriptor)
{
    struct stat status;
    return descriptor->fd > 0 && fstat(descriptor->fd, &status) == 0 &&
           GUARD(host_reused_socket,
                 status.st_ino == descriptor->inode && status.st_dev == descriptor->device);
}
