#include "daemon/exchange.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/queue/db.h"
#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"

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

static void add_live_state(struct regul_job *job)
{
    state_lock();
    const struct job *live = job->state == REGUL_JOB_STARTED ? jobs_find(job->id) : NULL;
    if (live) {
        job->running = live->running;
        job->held = live->held;
        job->heavy = live->heavy;
        job->run_ns = live->record.run_ns;
        job->cpu_ns = live->record.cpu_ns;
        job->note = live->cancelled ? "being cancelled" : live->too_heavy ? "too heavy on memory" : "";
    }
    for (int i = 0; i < user_table.count && job->state == REGUL_JOB_QUEUED && !job->held; i++)
        if (user_table.items[i]->uid == job->uid && user_table.items[i]->lacks_memory)
            job->note = "waits for memory";
    state_unlock();
}

void exchange_add_job(struct exchange *exchange, struct regul_job *job)
{
    if (job->state == REGUL_JOB_STARTED || job->state == REGUL_JOB_QUEUED)
        add_live_state(job);
    exchange_add(exchange, &regul_job_layout, job);
}

/* A database error replaces the result, so that an unreadable queue does not look empty. */
enum progress exchange_done(struct exchange *exchange, const struct regul_done *done)
{
    char text[512];
    const char *error = db_take_error();
    snprintf(text, sizeof text, "cannot read the queue: %s.", error ? error : "");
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
