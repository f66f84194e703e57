#include "daemon/readiness.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libregul/base/message.h"

/* A name that begins with '@' is in the abstract namespace. Returns 0 or -errno. */
static int send_datagram(const char *name, const char *text)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length > sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, name, length); // NOLINT(*not-null-terminated-result): the size gives its end
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + length;
    int result = sendto(fd, text, strlen(text), 0, (struct sockaddr *)&address, size) < 0 ? -errno : 0;
    close(fd);
    return result;
}

void readiness_announce(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    int error = name && *name ? send_datagram(name, "READY=1") : 0;
    if (error)
        regul_message("cannot tell systemd at NOTIFY_SOCKET that the daemon is ready: %s.", strerror(-error));
}
