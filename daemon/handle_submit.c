#include <inttypes.h>
#include <string.h>

#include "daemon/handlers.h"
#include "daemon/queue/db.h"
#include "daemon/sched/config.h"
#include "libregul/config/quantity.h"
#include "libregul/sys/proc.h"

static bool may_submit(const struct caller *caller)
{
    int64_t wanted = config.submit_gid;
    bool allowed = !config.system || wanted < 0 || caller->uid == 0 || caller->gid == wanted;
    for (size_t at = 0; at < caller->groups.size && !allowed; at += sizeof(gid_t))
        allowed = memcmp(caller->groups.data + at, &(gid_t){(gid_t)wanted}, sizeof(gid_t)) == 0;
    return allowed;
}

/* Returns the number of jobs, or 0 if a command is empty or too long. */
static int64_t count_jobs(const struct regul_submit *submit)
{
    if (!submit->lines)
        return submit->commands.size > 1 && submit->commands.size <= REGUL_MAX_COMMAND_BYTES;
    int64_t jobs = 0;
    for (const char *line = NULL; (line = regul_next_string(submit->commands, line)); jobs++)
        if (!*line || strlen(line) > REGUL_MAX_LINE_BYTES)
            return 0;
    return jobs;
}

/* Ends the reply with an error if the submission is not allowed. */
static bool check_submission(struct exchange *exchange, const struct regul_submit *submit, int64_t jobs)
{
    const struct caller *caller = &exchange->caller;
    int64_t total_memory = regul_meminfo_bytes("MemTotal:");
    int64_t most_memory = total_memory - config.memory_reserve_bytes;
    if (!may_submit(caller))
        exchange_fail(exchange,
                      "cannot submit: only members of group %" PRId64 " may. Ask the administrator.",
                      config.submit_gid);
    else if (!jobs || submit->folder[0] != '/')
        exchange_fail(exchange, "cannot submit: a command is empty or too long, or has no folder.");
    else if (jobs > REGUL_MAX_JOBS_A_REQUEST)
        exchange_fail(exchange,
                      "cannot submit %" PRId64 " jobs at once: the limit is %d. Submit them in parts.", jobs,
                      REGUL_MAX_JOBS_A_REQUEST);
    else if (submit->memory_bytes && total_memory >= 0 && submit->memory_bytes > most_memory)
        exchange_fail(exchange,
                      "cannot submit: no job can get more than %" PRId64
                      " MiB here. Give a smaller --memory.",
                      MAX(most_memory, 0) / REGUL_MIB);
    else if (store_used_bytes(caller->uid) + store_cost(caller, submit, jobs) > config.queue_bytes_per_user)
        exchange_fail(exchange,
                      "cannot submit: your jobs would take more than the queue-size of %" PRId64
                      " KiB. 'regul jobs --clear' forgets those that have ended.",
                      config.queue_bytes_per_user / 1024);
    else
        return true;
    return false;
}

static const char *warning_for(const struct exchange *exchange)
{
    if (config.dry_run)
        return "the daemon is in a dry run, so no job starts.";
    return store_is_drained(exchange->caller.uid)
               ? "the queue is drained, so no job starts before 'regul drain --resume'."
               : "";
}

enum progress handle_submit(struct exchange *exchange, const struct regul_submit *submit)
{
    struct regul_done done = {.text = warning_for(exchange), .count = count_jobs(submit)};
    if (store_find_submission(exchange->caller.uid, submit->token, &done))
        return exchange_done(exchange, &done);
    if (!check_submission(exchange, submit, done.count) || !exchange_check_jobs(exchange, submit->after))
        return PROGRESS_DONE;
    db_begin(true);
    done.first_id = store_add(&exchange->caller, submit, done.count);
    const char *error = db_commit();
    if (error)
        return exchange_fail(exchange,
                             "cannot write the queue: %s. Nothing was submitted; free some space, "
                             "as with 'regul jobs --clear', and try again.",
                             error);
    return exchange_done(exchange, &done);
}
