#include <inttypes.h>
#include <string.h>

#include "daemon/handlers.h"
#include "daemon/queue/db.h"
#include "daemon/queue/numbers.h"
#include "daemon/sched/config.h"
#include "daemon/submitters.h"
#include "libregul/config/quantity.h"
#include "libregul/sys/proc.h"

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

/* Returns whether it has ended the reply with an error. */
static bool refuse_cap(struct exchange *exchange, const char *name, int64_t asked_bytes, int64_t most_bytes)
{
    bool refused = config.system && exchange->caller.uid != 0 && most_bytes && asked_bytes > most_bytes;
    if (refused)
        exchange_fail(exchange,
                      "cannot submit: the administrator allows a job at most %s. Give a smaller --%s.",
                      regul_size_text(most_bytes).text, name);
    return refused;
}

static bool check_caps(struct exchange *exchange, const struct regul_submit *submit)
{
    return !refuse_cap(exchange, "max-memory", submit->max_memory_bytes, config.max_memory_bytes) &&
           !refuse_cap(exchange, "memory", submit->memory_bytes, config.max_memory_bytes) &&
           !refuse_cap(exchange, "max-log", submit->max_log_bytes, config.max_log_bytes);
}

/* Ends the reply with an error if the submission is not allowed. */
static bool check_submission(struct exchange *exchange, const struct regul_submit *submit, int64_t jobs)
{
    const struct caller *caller = &exchange->caller;
    int64_t total_memory = regul_meminfo_bytes("MemTotal:");
    int64_t most_memory = total_memory - config.memory_reserve_bytes;
    const char *refusal = submitters_refusal(caller);
    if (refusal)
        exchange_fail(exchange, "cannot submit: %s.", refusal);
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
        return check_caps(exchange, submit);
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
    struct regul_done done = {.text = warning_for(exchange),
                              .count = count_jobs(submit),
                              .capped = submit->max_memory_bytes || submit->max_log_bytes};
    if (store_find_submission(exchange->caller.uid, submit->token, &done))
        return exchange_done(exchange, &done);
    if (!check_submission(exchange, submit, done.count) || !exchange_check_jobs(exchange, submit->after))
        return PROGRESS_DONE;
    struct job_limits limits;
    if (!submitters_read_limits(&exchange->caller, &limits) && config.system)
        return exchange_fail(
            exchange, "cannot submit: the process that connected has ended, so its limits are unknown.");
    db_begin(true);
    done.first_id = store_add(&exchange->caller, &limits, submit, done.count);
    const char *error = db_commit();
    if (error)
        return exchange_fail(exchange, "cannot write the queue: %s. Nothing was submitted. %s", error,
                             db_advice());
    numbers_save(done.first_id + done.count - 1);
    return exchange_done(exchange, &done);
}
