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

/* A job's record is created before its log, and is deleted only once the queue has the job's end. So an
 * unfinished job that has a log and no record has ended. With a record, the daemon finds out what has become
 * of it. A log that is older than the job is another job's. */
static void catch_up_with_log(enum job_file kind, int64_t id, void *ended)
{
    struct regul_job job;
    struct stat log;
    if (!store_get(id, &job) || job.state >= REGUL_JOB_DONE || stat(job_path(kind, id).text, &log) < 0 ||
        log.st_mtime * REGUL_SECOND < job.submitted_at_ns - FILE_TIME_ERROR_NS)
        return;
    if (job.state != REGUL_JOB_STARTED)
        store_set_started(id, true);
    if (access(job_path(JOB_RECORD, id).text, F_OK) == 0)
        return;
    store_finish_unknown(id);
    ++*(int64_t *)ended;
}

const char *rollback_mend(int64_t drained_uid)
{
    int64_t last = numbers_last(), ended = 0;
    db_begin(false);
    int64_t last_in_queue = store_last_id();
    if (last > last_in_queue)
        store_set_last_id(last);
    if (!db_was_upgraded()) /* the first release leaves a log when it fails to start a job */
        job_files_each(JOB_LOG, catch_up_with_log, &ended);
    bool drains =
        (ended || last > last_in_queue) && store_count(EVERYBODY, REGUL_JOB_WAITING, REGUL_JOB_QUEUED);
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
