#include "libregul/base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

ssize_t regul_read_file(const char *path, char *text, size_t size)
{
    return regul_read_file_at(AT_FDCWD, path, text, size);
}

ssize_t regul_read_file_at(int dir_fd, const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    size_t length = 0;
    ssize_t got = 0;
    while (length + 1 < size && (got = read(fd, text + length, size - 1 - length)) > 0)
        length += got;
    ssize_t result = got < 0 ? -errno : (ssize_t)length;
    close(fd);
    text[length] = '\0';
    return result;
}
