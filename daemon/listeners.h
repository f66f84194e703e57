/* Sets up the daemon's folders and listening sockets, under file locks that keep out a second daemon. */
#pragma once

#include <stdbool.h>

struct listeners {
    int program_fd;
    /* A user's daemon also listens in its state folder, for logins that have another runtime folder. */
    int queue_fds[2];
};

/* Takes the locks, enters the state folder and opens the queue and the sockets. Returns false after printing
 * why it cannot. */
bool listeners_open(struct listeners *listeners, bool system);

/* Removes the sockets, and closes the queue. */
void listeners_close(void);
