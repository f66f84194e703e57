/* The commands' end of the queue's socket. It finds the daemon, starts the user's own if need be, and asks
 * again if the daemon is restarted in mid-request. */
#ifndef REGUL_CLI_QUEUE_CLIENT_H
#define REGUL_CLI_QUEUE_CLIENT_H

#include "libregul/ipc/requests.h"

/* A whole reply, so that a slow reader of the command's output never holds the daemon up. */
struct reply {
    struct regul_bytes frames; /* those before the last */
    struct regul_done done;
    int fd;      /* that came with it, or -1 */
    bool absent; /* there is no daemon, and no queue for one to serve */
};

/* Both return false after printing why, and pass on the daemon's remark. Free the reply in either case.
 * ids may be NULL. With no daemon and no queue, a request that names no job gets an empty reply. */
bool client_submit(const struct regul_submit *submit, struct reply *reply);
bool client_ask(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply);

/* Like client_ask, but it neither starts a daemon nor waits for one, and leaves the reason in reply->done. */
bool client_ask_quietly(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply);

/* Steps through the frames, from *offset = 0. Returns one with no size after the last. */
struct regul_bytes reply_next(const struct reply *reply, size_t *offset);
bool reply_next_job(const struct reply *reply, size_t *offset, struct regul_job *job);

void reply_free(struct reply *reply);

#endif
