/* The client of the daemon's queue socket. It finds the daemon, starts the user's own if necessary, and
 * repeats a request if the daemon restarts before it has answered. Not thread-safe. */
#pragma once

#include "libregul/ipc/requests.h"

/* A reply is read in full before it is printed, so that slow output cannot block the daemon. */
struct reply {
    struct regul_bytes frames; /* all frames but the last, which is decoded into done */
    struct regul_done done;
    int fd;      /* a descriptor that the daemon passed, or -1 */
    bool absent; /* there is no daemon, and no queue for one to serve */
};

/* These print the daemon's message, if any, and return false on failure. Free the reply in either case.
 * ids may be NULL. With no daemon and no queue, a request that names no job gets an empty reply. */
bool client_submit(const struct regul_submit *submit, struct reply *reply);
bool client_send(const struct regul_request *request, struct reply *reply);
bool client_ask(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply);

/* Like client_ask, but never starts or waits for a daemon, and leaves the message in reply->done. */
bool client_ask_quietly(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply);

/* These iterate over the frames, from *offset = 0. reply_next returns an empty frame after the last. */
struct regul_bytes reply_next(const struct reply *reply, size_t *offset);
bool reply_next_job(const struct reply *reply, size_t *offset, struct regul_job *job);

void reply_free(struct reply *reply);
