/* regul wait: waits for jobs, and exits with their status. */
#include <inttypes.h>

#include "cli/queue/client.h"
#include "cli/queue/job_text.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"

#define EXIT_TIMED_OUT 124

static const char help[] =
    "Usage: regul wait [ID]...\n"
    "Wait for these jobs, and exit with the status of the first that did not succeed:\n"
    "its own, 124 if it timed out, or 125 if it was cancelled, skipped or lost, or\n"
    "passed a cap.\n"
    "With no ID, wait until none of your jobs is left, and exit with 0.";

static int report_status(const struct regul_job *job)
{
    if (job->state == REGUL_JOB_DONE)
        return 0;
    regul_message("job %" PRId64 ": %s. See 'regul log %" PRId64 "'.", job->id, job_state_word(job), job->id);
    if (job->state == REGUL_JOB_FAILED)
        return job_exit_status(job);
    return job->state == REGUL_JOB_TIMED_OUT ? EXIT_TIMED_OUT : EXIT_REGUL_FAILED;
}

COMMAND(wait, "wait for jobs to end")
{
    options_next(argc, argv, "h", (struct option[]){{"help", 0, 0, 'h'}, {0}}, help);
    struct reply reply;
    int status = client_ask(REGUL_WAIT, job_ids_from_arguments(argc, argv), &reply) ? 0 : EXIT_REGUL_FAILED;
    struct regul_job job;
    for (size_t offset = 0; reply_next_job(&reply, &offset, &job);) {
        int own = report_status(&job);
        status = status ? status : own;
    }
    reply_free(&reply);
    return status;
}
