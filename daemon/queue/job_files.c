#include "daemon/queue/job_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/config/quantity.h"

static const char *const folders[JOB_FILE_KINDS] = {"logs", "records", "keepers"};

struct job_path job_path(enum job_file kind, int64_t id)
{
    struct job_path path;
    snprintf(path.text, sizeof path.text, "%s/%" PRId64, folders[kind], id);
    return path;
}

int job_files_make_folders(void)
{
    for (int kind = 0; kind < JOB_FILE_KINDS; kind++)
        if (mkdir(folders[kind], 0700) < 0 && errno != EEXIST)
            return -errno;
    return 0;
}

void job_files_each(enum job_file kind, void (*visit)(enum job_file kind, int64_t id, void *context),
                    void *context)
{
    DIR *folder = opendir(folders[kind]);
    if (!folder)
        return;
    int64_t id;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (regul_parse_whole(entry->d_name, 1, INT64_MAX / 8, &id))
            visit(kind, id, context);
    closedir(folder);
}

int job_files_create_log(int64_t id)
{
    struct job_path path = job_path(JOB_LOG, id);
    char aside[sizeof path.text + 4];
    snprintf(aside, sizeof aside, "%s.old", path.text);
    struct stat status;
    if (lstat(path.text, &status) == 0 && (status.st_size ? rename(path.text, aside) : unlink(path.text)) < 0)
        return -errno;
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    return fd < 0 ? -errno : fd;
}

/* O_NONBLOCK is needed because the job's owner could hold a lease on the file, which would block the open. */
int job_files_open_log(int64_t id, uid_t owner)
{
    int fd = open(job_path(JOB_LOG, id).text, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_uid == owner)
        return fd;
    close(fd);
    return -EPERM;
}
