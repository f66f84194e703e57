/* The folders, locks and sockets that make a process the one daemon of its user, or of the system. */
#ifndef REGUL_DAEMON_LISTENERS_H
#define REGUL_DAEMON_LISTENERS_H

#include <stdbool.h>

struct listeners {
    int program_fd;
    /* The second lies in the state folder of a user's daemon, for sessions with another runtime folder. */
    int queue_fds[2];
};

/* Takes the locks, enters the state folder and opens the queue and the sockets. Returns false after printing
 * why it cannot. */
bool listeners_open(struct listeners *listeners, bool system);

void listeners_close(bool system);

#endif
