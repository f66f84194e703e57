#include "daemon/queue/rollback.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/queue/db.h"
#include "daemon/queue/job_files.h"
#include "daemon/queue/numbers.h"
#include "daemon/queue/store.h"
#include "libregul/base/message.h"

/* A file's time is coarser than the clock, and a file server has a clock of its own. */
#define FILE_TIME_ERROR_NS (2 * REGUL_SECOND)

/* Reads an unfinished job that has a log. A log that is older than the job is another job's. */
static bool has_own_log(int64_t id, struct regul_job *job, struct stat *log)
{
    return store_get(id, job) && job->state < REGUL_JOB_DONE && stat(job_path(JOB_LOG, id).text, log) == 0 &&
           log->st_mtime * REGUL_SECOND >= job->submitted_at_ns - FILE_TIME_ERROR_NS;
}

/* A job's record is created before its log, and tells the daemon whether the job ever ran. An empty log shows
 * nothing if a power cut has emptied the record, or if the first release left it after failing to start the
 * job. */
static void mark_started(enum job_file kind, int64_t id, void *is_from_first_release)
{
    struct regul_job job;
    struct stat log, record;
    if (!has_own_log(id, &job, &log) || job.state == REGUL_JOB_STARTED)
        return;
    bool has_empty_record = stat(job_path(JOB_RECORD, id).text, &record) == 0 && record.st_size == 0;
    if (log.st_size == 0 && (has_empty_record || *(bool *)is_from_first_release))
        unlink(job_path(kind, id).text);
    else
        store_set_started(id, true);
}

/* A record is deleted only once the queue has the job's end. */
static void mark_ended(enum job_file kind, int64_t id, void *ended)
{
    (void)kind;
    struct regul_job job;
    struct stat log;
    if (!has_own_log(id, &job, &log) || access(job_path(JOB_RECORD, id).text, F_OK) == 0)
        return;
    store_finish_unknown(id);
    ++*(int64_t *)ended;
}

const char *rollback_mend(int64_t drained_uid)
{
    int64_t last = numbers_last(), ended = 0;
    bool is_from_first_release = !numbers_were_saved();
    db_begin(false);
    int64_t last_in_queue = store_last_id();
    if (last > last_in_queue)
        store_set_last_id(last);
    job_files_each(JOB_LOG, mark_started, &is_from_first_release);
    job_files_each(JOB_LOG, mark_ended, &ended);
    bool set_back = ended || (last > last_in_queue && !is_from_first_release);
    bool drains = set_back && store_count(EVERYBODY, REGUL_JOB_WAITING, REGUL_JOB_QUEUED);
    if (drains)
        store_set_drained(drained_uid, true);
    const char *error = db_commit();
    if (error)
        return error;
    numbers_save(MAX(last, last_in_queue));
    if (last > last_in_queue)
        regul_message("the queue is new or has been set back: it lacks the jobs after number %" PRId64
                      ". Job numbers go on from %" PRId64,
                      last_in_queue, last + 1);
    if (ended)
        regul_message("the queue has been set back: %" PRId64
                      " of its jobs have ended since, and are listed as lost",
                      ended);
    if (drains)
        regul_message("others may have run too, so no job starts before 'regul drain --resume'");
    return NULL;
}
