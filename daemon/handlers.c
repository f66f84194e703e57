#include "daemon/handlers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/queue/db.h"
#include "daemon/queue/job_files.h"
#include "daemon/sched/jobs.h"
#include "daemon/usage.h"

#define CHANGES_PER_PIECE 1000

static enum progress succeed(struct exchange *exchange)
{
    return exchange_done(exchange, &(struct regul_done){0});
}

static enum progress fail_to_write(struct exchange *exchange, const char *error)
{
    return exchange_fail(exchange, "cannot write the queue: %s. %s", error, db_advice());
}

static enum progress list_all(struct exchange *exchange)
{
    sqlite3_stmt *rows = store_list(exchange_visible_uid(exchange), exchange->cursor);
    for (struct regul_job job; store_next_row(rows, &job);) {
        exchange_add_job(exchange, &job);
        exchange->cursor = job.id;
        if (exchange->reply.size >= REPLY_PIECE_BYTES)
            return PROGRESS_MORE;
    }
    return exchange_done(
        exchange, &(struct regul_done){.text = store_is_drained(exchange_visible_uid(exchange))
                                                   ? "the queue is drained; 'regul drain --resume' ends that."
                                                   : ""});
}

static enum progress list_named(struct exchange *exchange, struct regul_bytes ids, bool once_ended)
{
    for (; (size_t)exchange->cursor < regul_id_count(ids); exchange->cursor++) {
        struct regul_job job;
        if (exchange->reply.size >= REPLY_PIECE_BYTES)
            return PROGRESS_MORE;
        if (!exchange_get_job(exchange, regul_id_at(ids, exchange->cursor), &job))
            return PROGRESS_DONE;
        if (once_ended && job.state < REGUL_JOB_DONE)
            return PROGRESS_WAITING;
        exchange_add_job(exchange, &job);
    }
    return succeed(exchange);
}

static enum progress wait_for_all(struct exchange *exchange)
{
    return store_count(exchange->caller.uid, REGUL_JOB_WAITING, REGUL_JOB_STARTED) ? PROGRESS_WAITING
                                                                                   : succeed(exchange);
}

static enum progress pass_log(struct exchange *exchange, struct regul_bytes ids)
{
    struct regul_job job;
    if (regul_id_count(ids) != 1)
        return exchange_fail(exchange, "a log belongs to one job. Give its number.");
    if (!exchange_get_job(exchange, regul_id_at(ids, 0), &job))
        return PROGRESS_DONE;
    int fd = job.started_at_ns ? job_files_open_log(job.id, (uid_t)job.uid) : -ENOENT;
    if (fd < 0 && fd != -ENOENT)
        return exchange_fail(exchange, "cannot open the job's log: %s.",
                             fd == -EPERM ? "the file belongs to another user" : strerror(-fd));
    exchange->passed_fd = MAX(fd, -1);
    return list_named(exchange, ids, false);
}

static enum progress pass_backup(struct exchange *exchange)
{
    if (exchange->caller.uid != geteuid())
        return exchange_fail(exchange, "the queue holds every user's jobs, so only root may back it up.");
    usage_save();
    exchange->passed_fd = db_copy();
    const char *error = db_take_error();
    return error ? exchange_fail(exchange, "cannot copy the queue: %s. %s", error, db_advice())
                 : succeed(exchange);
}

/* Changes a started job even if the queue cannot be written, because that job may be filling the disk. */
static void change_job(int64_t id, enum regul_verb verb)
{
    state_lock();
    struct job *live = jobs_find(id);
    if (live && verb == REGUL_CANCEL)
        live->cancelled = true;
    else if (live)
        live->held = verb == REGUL_HOLD;
    state_unlock();
    if (live)
        state_wake(SCHEDULER_THREAD);

    struct regul_job job;
    if (!store_get(id, &job) || job.state >= REGUL_JOB_DONE)
        return;
    if (verb != REGUL_CANCEL)
        store_set_held(id, verb == REGUL_HOLD);
    else if (job.state == REGUL_JOB_STARTED)
        store_set_cancelled(id);
    else
        store_finish(id, REGUL_JOB_CANCELLED, NULL);
}

/* Returns the next job that the request names, or 0. Naming none means all the caller's unfinished jobs. */
static int64_t next_to_change(struct exchange *exchange, struct regul_bytes ids)
{
    if (ids.size)
        return (size_t)exchange->cursor < regul_id_count(ids) ? regul_id_at(ids, exchange->cursor++) : 0;
    return exchange->cursor = store_next_unfinished(exchange->caller.uid, exchange->cursor);
}

static enum progress change_jobs(struct exchange *exchange, const struct regul_request *request)
{
    int64_t id = 0;
    db_begin(false);
    for (int i = 0; i < CHANGES_PER_PIECE && (id = next_to_change(exchange, request->ids)); i++)
        change_job(id, request->verb);
    const char *error = db_commit();
    return error ? fail_to_write(exchange, error) : id ? PROGRESS_MORE : succeed(exchange);
}

static enum progress drain(struct exchange *exchange, bool drained)
{
    int64_t visible_uid = exchange_visible_uid(exchange);
    if (!exchange->begun) {
        db_begin(false);
        store_set_drained(visible_uid, drained);
        const char *error = db_commit();
        if (error)
            return fail_to_write(exchange, error);
    }
    if (!drained && store_is_drained(visible_uid))
        return exchange_fail(exchange,
                             "the administrator has drained the queue, and only root can resume it.");
    if (drained && !store_is_drained(visible_uid))
        return exchange_fail(exchange, "the queue was resumed before it had drained.");
    return drained && store_count(visible_uid, REGUL_JOB_STARTED, REGUL_JOB_STARTED) ? PROGRESS_WAITING
                                                                                     : succeed(exchange);
}

static enum progress clear(struct exchange *exchange)
{
    db_begin(false);
    int count = store_delete_ended(exchange->caller.uid, INT64_MAX);
    const char *error = db_commit();
    return error ? fail_to_write(exchange, error) : count ? PROGRESS_MORE : succeed(exchange);
}

static enum progress handle_verb(struct exchange *exchange, const struct regul_request *request,
                                 bool *changed)
{
    if (!exchange->begun && !exchange_check_jobs(exchange, request->ids))
        return PROGRESS_DONE;
    switch (request->verb) {
    case REGUL_LIST:
        return request->ids.size ? list_named(exchange, request->ids, false) : list_all(exchange);
    case REGUL_WAIT:
        return request->ids.size ? list_named(exchange, request->ids, true) : wait_for_all(exchange);
    case REGUL_LOG:
        return pass_log(exchange, request->ids);
    case REGUL_STATUS:
        return handle_status(exchange);
    case REGUL_USAGE:
        return usage_handle(exchange, request);
    case REGUL_BACKUP:
        return pass_backup(exchange);
    case REGUL_CLEAR:
        return clear(exchange);
    case REGUL_CANCEL:
    case REGUL_HOLD:
    case REGUL_RELEASE:
        *changed = true;
        return change_jobs(exchange, request);
    case REGUL_DRAIN:
    case REGUL_RESUME:
        *changed = *changed || !exchange->begun;
        return drain(exchange, request->verb == REGUL_DRAIN);
    default:
        return exchange_fail(exchange, "the daemon does not know this request. Restart it after an upgrade.");
    }
}

enum progress handle_request(struct exchange *exchange, bool *changed)
{
    const struct buffer *frame = &exchange->request;
    struct regul_submit submit;
    struct regul_request request;
    enum progress progress;
    if (regul_decode(frame->data, frame->size, &regul_submit_layout, &submit) == 0)
        progress = handle_submit(exchange, &submit);
    else if (regul_decode(frame->data, frame->size, &regul_request_layout, &request) == 0 &&
             request.ids.size % sizeof(int64_t) == 0)
        progress = handle_verb(exchange, &request, changed);
    else
        progress =
            exchange_fail(exchange, "the request is malformed or beyond a limit; see docs/protocol.md.");
    exchange->begun = true;
    db_take_error();
    return progress;
}
