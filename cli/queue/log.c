/* regul log: prints a job's output, from a descriptor that the daemon passes. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/queue/client.h"
#include "cli/queue/job_text.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"

#define FOLLOW_INTERVAL_US 200000

static const char help[] = "Usage: regul log [-f] ID\n"
                           "Print what a job has written to its standard output and error.\n\n"
                           "  -f, --follow   keep printing until the job has ended";

static int copy_from(int fd, off_t *offset)
{
    char buffer[1 << 16];
    ssize_t got;
    /* A job that reopens /dev/stdout truncates the file. */
    if (lseek(fd, 0, SEEK_END) < *offset)
        *offset = 0;
    while ((got = pread(fd, buffer, sizeof buffer, *offset)) > 0 && fwrite(buffer, got, 1, stdout))
        *offset += got;
    if (got < 0)
        DIE("cannot read the log: %s.", strerror(errno));
    return options_flush_output();
}

COMMAND(log, "print a job's output")
{
    bool follow = false;
    while (options_next(argc, argv, "hf", (struct option[]){{"follow", 0, 0, 'f'}, {"help", 0, 0, 'h'}, {0}},
                        help))
        follow = true;
    const struct regul_bytes *ids = job_ids_from_arguments(argc, argv);
    if (regul_id_count(*ids) != 1)
        DIE("give one job's number, as in 'regul log 7'. 'regul jobs' lists them.");
    for (off_t offset = 0;; usleep(FOLLOW_INTERVAL_US)) {
        struct reply reply;
        struct regul_job job = {0};
        int status = client_ask(REGUL_LOG, ids, &reply) && reply_next_job(&reply, &(size_t){0}, &job)
                         ? 0
                         : EXIT_REGUL_FAILED;
        bool last = !follow || job.state >= REGUL_JOB_DONE;
        if (!status && reply.fd >= 0)
            status = copy_from(reply.fd, &offset);
        else if (!status && last)
            regul_message("job %" PRId64 " %s: it is %s.", job.id,
                          job.started_at_ns ? "has no log" : "has not run", job_state_word(&job));
        reply_free(&reply);
        if (status || last)
            return status;
    }
}
