#include "libregul/base/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/guard.h"

#define LEAST_FD 200
#define LEAST_FILE_LIMIT 512

bool regul_descriptor_may_keep(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= LEAST_FILE_LIMIT;
}

bool regul_descriptor_keep(struct regul_descriptor *descriptor, int fd)
{
    *descriptor = (struct regul_descriptor){0};
    if (fd < 0)
        return false;
    struct stat status;
    int moved = fstat(fd, &status) == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, LEAST_FD) : -1;
    close(fd);
    if (moved >= 0)
        *descriptor = (struct regul_descriptor){moved, status.st_dev, status.st_ino};
    return moved >= 0;
}

bool regul_descriptor_held(const struct regul_descriptor *descriptor)
{
    struct stat status;
    return descriptor->fd > 0 && fstat(descriptor->fd, &status) == 0 &&
           GUARD(host_reused_socket,
                 status.st_ino == descriptor->inode && status.st_dev == descriptor->device);
}

void regul_descriptor_close(struct regul_descriptor *descriptor)
{
    if (regul_descriptor_held(descriptor))
        close(descriptor->fd);
    *descriptor = (struct regul_descriptor){0};
}
