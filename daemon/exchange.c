#include "daemon/exchange.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/job_status.h"
#include "daemon/queue/db.h"
#include "daemon/sched/config.h"

bool buffer_reserve(struct buffer *buffer, size_t capacity)
{
    if (capacity <= buffer->capacity)
        return true;
    char *larger = realloc(buffer->data, capacity);
    if (larger)
        *buffer = (struct buffer){larger, buffer->size, capacity};
    return larger != NULL;
}

void exchange_add(struct exchange *exchange, const struct regul_layout *layout, const void *value)
{
    struct buffer *reply = &exchange->reply;
    size_t size = regul_encode(NULL, 0, layout, value);
    if (reply->size + size > reply->capacity && !buffer_reserve(reply, 2 * reply->size + size))
        exchange->out_of_memory = true;
    else
        reply->size += regul_encode(reply->data + reply->size, size, layout, value);
}

void exchange_add_job(struct exchange *exchange, struct regul_job *job)
{
    job_status_complete(job);
    exchange_add(exchange, &regul_job_layout, job);
}

/* A database error replaces the result, so that an unreadable queue does not look empty. */
enum progress exchange_done(struct exchange *exchange, const struct regul_done *done)
{
    char text[512];
    const char *error = db_take_error();
    snprintf(text, sizeof text, "cannot read the queue: %s. %s", error ? error : "", db_advice());
    exchange_add(exchange, &regul_done_layout,
                 error ? &(struct regul_done){.failed = true, .text = text} : done);
    return PROGRESS_DONE;
}

enum progress exchange_fail(struct exchange *exchange, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return exchange_done(exchange, &(struct regul_done){.failed = true, .text = text});
}

int64_t exchange_visible_uid(const struct exchange *exchange)
{
    return config.system && exchange->caller.uid == 0 ? EVERYBODY : (int64_t)exchange->caller.uid;
}

bool exchange_get_job(struct exchange *exchange, int64_t id, struct regul_job *job)
{
    int64_t visible_uid = exchange_visible_uid(exchange);
    if (store_get(id, job) && (visible_uid == EVERYBODY || job->uid == visible_uid))
        return true;
    exchange_fail(exchange, "you have no job %" PRId64 ". 'regul jobs' lists yours.", id);
    return false;
}

bool exchange_check_jobs(struct exchange *exchange, struct regul_bytes ids)
{
    struct regul_job job;
    for (size_t i = 0; i < regul_id_count(ids); i++)
        if (!exchange_get_job(exchange, regul_id_at(ids, i), &job))
            return false;
    return true;
}
