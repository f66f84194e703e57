/* Connects to the system's daemon if there is one, and otherwise to the user's. Job numbers belong to one
 * daemon, so a process keeps using the one that it connected to first. Not thread-safe. */
#pragma once

enum connect_mode {
    CONNECT_ONLY,      /* never start a daemon or wait for one */
    CONNECT_OR_RESUME, /* start the user's daemon if a saved queue exists */
    CONNECT_OR_START,  /* start the user's daemon if none is running */
};

/* Returns a descriptor, or a negative value with the reason in *problem, which is NULL if no daemon runs. */
int client_connect(enum connect_mode mode, const char **problem);
