/* The connections on the queue's socket. None can hold up another: nothing blocks, and each user has a limit
 * on connections, on memory, and on the time that a request or a piece of a reply may take. */
#ifndef REGUL_DAEMON_CLIENTS_H
#define REGUL_DAEMON_CLIENTS_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_CLIENTS 4096

/* Returns false if there are no descriptors left to accept with. */
bool clients_accept(int listener_fd);

/* Writes what to poll for, and returns the count. It lowers *wait_ns to the next deadline. */
int clients_prepare(struct pollfd polled[static MAX_CLIENTS], int64_t *wait_ns);

/* Serves what that poll found. */
void clients_serve(const struct pollfd *polled);

/* Lets the waiting clients look again. */
void clients_note_change(void);

int64_t clients_refused(void);

#endif
