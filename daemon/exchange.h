/* One request on the queue's socket, and the reply that is being built for it. Main thread only. */
#pragma once

#include "daemon/queue/store.h"

/* A long reply is sent in pieces of about this size, to bound its memory and the delay to other clients. */
#define REPLY_PIECE_BYTES (64 << 10)

enum progress {
    PROGRESS_MORE,    /* call the handler again when this piece has been sent */
    PROGRESS_WAITING, /* call it again when a job has changed */
    PROGRESS_DONE,
};

struct buffer {
    char *data;
    size_t size, capacity;
};

struct exchange {
    struct caller caller;
    struct buffer request, reply;
    bool begun, out_of_memory;
    int64_t cursor; /* where the handler goes on: a job id, or an index in the request's ids */
    int passed_fd;  /* sent along with the reply, or -1 */
};

bool buffer_reserve(struct buffer *buffer, size_t capacity);

void exchange_add(struct exchange *exchange, const struct regul_layout *layout, const void *value);

/* Adds a job, with its live state from the scheduler. It takes the state lock. */
void exchange_add_job(struct exchange *exchange, struct regul_job *job);

/* Both end the reply. */
enum progress exchange_done(struct exchange *exchange, const struct regul_done *done);
enum progress exchange_fail(struct exchange *exchange, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The uid whose jobs the caller may see and control. For root, under the system daemon, it is EVERYBODY. */
int64_t exchange_visible_uid(const struct exchange *exchange);

/* Reads a job, or ends the reply with an error. The error is the same for a missing job as for another
 * user's, so that it reveals nothing. */
bool exchange_get_job(struct exchange *exchange, int64_t id, struct regul_job *job);

/* Makes that check for every job in a list, so that a request can fail before it has changed any. */
bool exchange_check_jobs(struct exchange *exchange, struct regul_bytes ids);
