#include "daemon/queue/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/queue/job_files.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define LAST_JOB_FILE "last-job"

static void raise_to(enum job_file kind, int64_t id, void *last)
{
    (void)kind;
    *(int64_t *)last = MAX(*(int64_t *)last, id);
}

int64_t numbers_last(void)
{
    char text[24];
    int64_t last = regul_read_file(LAST_JOB_FILE, text, sizeof text) > 0 ? strtoll(text, NULL, 10) : 0;
    last = last > 0 && last < INT64_MAX / 8 ? last : 0;
    for (int kind = 0; kind < JOB_FILE_KINDS; kind++)
        job_files_each(kind, raise_to, &last);
    return last;
}

bool numbers_were_saved(void)
{
    return access(LAST_JOB_FILE, F_OK) == 0;
}

/* The text has a fixed width, so that only the first write needs disk space. */
void numbers_save(int64_t last_id)
{
    static int logged_error;
    char text[24];
    int length = snprintf(text, sizeof text, "%20" PRId64 "\n", last_id);
    int fd = open(LAST_JOB_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    errno = fd < 0 ? errno : ENOSPC; /* for a short write */
    int error = fd >= 0 && pwrite(fd, text, length, 0) == length && fdatasync(fd) == 0 ? 0 : errno;
    if (fd >= 0)
        close(fd);
    if (error && error != logged_error)
        regul_message("cannot write " LAST_JOB_FILE ": %s. The queue itself is not affected.",
                      strerror(error));
    logged_error = error;
}
