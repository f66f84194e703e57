/* Unix sockets by path, and where the daemons listen. Every descriptor is non-blocking and closes on exec. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* "user" or "system" restricts programs and commands to that daemon. Otherwise the system's comes first. */
#define REGUL_DAEMON_VARIABLE "REGUL_DAEMON"

#define REGUL_SOCKET_PATH_BYTES 108

struct regul_address {
    char path[REGUL_SOCKET_PATH_BYTES]; /* empty if this daemon is ruled out */
    bool must_be_own;                   /* it may be in /tmp, where another user could have created it */
};

/* Both return a descriptor or -errno. Listening replaces a socket that is left at the path. */
int regul_listen(const char *path, int type, mode_t mode);
int regul_connect(const char *path, int type);

/* Finds the socket of this name that the system's daemon, or the user's, would have. */
void regul_daemon_address(struct regul_address *address, bool system, const char *name);

/* Returns a descriptor, -EPERM if the wrong user listens there, or another -errno. */
int regul_connect_daemon(const struct regul_address *address, int type);
