/* Sets up the daemon's folders and listening sockets, under file locks that keep out a second daemon. */
#pragma once

#include <stdbool.h>

struct listeners {
    int program_fd;
    /* A user's daemon also listens in its state folder, for logins that have another runtime folder. */
    int queue_fds[2];
};

/* Takes the locks, and makes the state folder the current one. These two return false after printing why they
 * cannot. */
bool listeners_enter_folders(bool system);

/* Then opens the queue and the sockets. */
bool listeners_open(struct listeners *listeners, bool system);

/* Whether the state folder has been deleted or moved, so that no later daemon would find the queue. */
bool listeners_lost_state_folder(void);

/* Removes the sockets, and closes the queue. */
void listeners_close(void);
