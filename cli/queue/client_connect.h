/* Reaches the system's daemon if there is one, and otherwise the user's. Job numbers belong to one daemon, so
 * a process keeps to the one that it reached first. */
#ifndef REGUL_CLI_QUEUE_CLIENT_CONNECT_H
#define REGUL_CLI_QUEUE_CLIENT_CONNECT_H

enum connect_effort {
    CONNECT_ONLY,
    CONNECT_OR_RESUME, /* start the user's daemon if it has left a queue */
    CONNECT_OR_START,
};

/* Returns a descriptor, or -1 and the problem, which is NULL if there simply is no daemon. */
int client_connect(enum connect_effort effort, const char **problem);

#endif
