/* The connections on the queue's socket, served by the main thread. No client can hold up another: no socket
 * blocks, each user has limits on connections and memory, and requests and replies have a timeout. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_CLIENTS 4096

extern int64_t clients_refused;

/* Returns false if accepting failed for lack of descriptors or memory. */
bool clients_accept(int listener_fd);

/* Fills in a pollfd for each client, and returns their number. Lowers *wait_ns to the next deadline. */
int clients_prepare(struct pollfd polled[static MAX_CLIENTS], int64_t *wait_ns);

/* Serves the clients, given those entries after poll. */
void clients_serve(const struct pollfd *polled);

/* Makes the clients that wait for a job check it again. */
void clients_wake_waiting(void);
