/* One request on the queue's socket, and its reply as far as it has been made. */
#ifndef REGUL_DAEMON_EXCHANGE_H
#define REGUL_DAEMON_EXCHANGE_H

#include "daemon/queue/store.h"

/* A reply is made in pieces of about this size, so that a long one neither fills memory nor holds others up.
 */
#define REPLY_PIECE_BYTES (64 << 10)

enum progress {
    PROGRESS_MORE,    /* go on when this piece is sent */
    PROGRESS_WAITING, /* go on when a job has changed */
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
    int64_t cursor;
    int passed_fd; /* goes with the reply, or -1 */
};

bool buffer_reserve(struct buffer *buffer, size_t capacity);

void exchange_add(struct exchange *exchange, const struct regul_layout *layout, const void *value);

/* Adds a job with what the board knows of it. */
void exchange_add_job(struct exchange *exchange, struct regul_job *job);

/* Both end the reply. */
enum progress exchange_done(struct exchange *exchange, const struct regul_done *done);
enum progress exchange_fail(struct exchange *exchange, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whose jobs the caller may see and control: root's is EVERYBODY under the system daemon. */
int64_t exchange_scope(const struct exchange *exchange);

/* Reads a job, if it exists and lies within that scope. Otherwise it ends the reply, alike in both cases. */
bool exchange_get_job(struct exchange *exchange, int64_t id, struct regul_job *job);

#endif
