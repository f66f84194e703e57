#include "libregul/store/run_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "libregul/base/util.h"
#include "libregul/sys/launcher.h"

#define FILTER_NAME "filter"
#define HEADER_BYTES 512
#define TEMPORARY_PREFIX ".run-"
#define LONGEST_FOLDER (PATH_MAX - 256) /* leaves room for the files' names */

bool regul_run_path(char path[static PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

int regul_count_entries(const char *folder, const char *ignored)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return -errno;
    int count = 0;
    for (struct dirent *entry; (entry = readdir(directory));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                 strncmp(entry->d_name, ignored, strlen(ignored)) != 0;
    closedir(directory);
    return count;
}

/* link() publishes the header atomically, and succeeds for only one rank, even on a network file system. */
static int publish_header(const char *folder, const char *header, const char *start, int rank)
{
    char temporary[PATH_MAX];
    int64_t now_ns = regul_clock_ns(CLOCK_REALTIME);
    regul_run_path(temporary, "%s/" TEMPORARY_PREFIX "%d-%" PRId64, folder, rank, now_ns);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    int failure = dprintf(fd, "%s%" PRId64 "}\n", start, now_ns) < 0 ? -errno : 0;
    if (close(fd) < 0 && !failure)
        failure = -errno;
    if (!failure && link(temporary, header) < 0) /* some file systems have no links */
        failure = errno != EEXIST && renameat2(AT_FDCWD, temporary, AT_FDCWD, header, RENAME_NOREPLACE) == 0
                      ? 0
                      : -errno;
    unlink(temporary);
    return failure;
}

static int open_header(const char *folder, const struct regul_launcher *launcher)
{
    char header[PATH_MAX], start[256], found[HEADER_BYTES];
    regul_run_path(header, "%s/run.json", folder);
    snprintf(start, sizeof start,
             "{\"format\": \"regul run\", \"version\": %d, \"launch\": \"%s\", \"ranks\": %d, "
             "\"began_unix_ns\": ",
             REGUL_RUN_VERSION, launcher->key, launcher->size);
    int entries = regul_count_entries(folder, TEMPORARY_PREFIX);
    int failure = entries < 0 ? entries
                  : entries   ? -EEXIST
                              : publish_header(folder, header, start, launcher->rank);
    if (failure != -EEXIST)
        return failure;
    if (regul_read_file(header, found, sizeof found) < 0)
        return -ENOTEMPTY;
    return launcher->size > 1 && strncmp(found, start, strlen(start)) == 0 ? 0 : -EEXIST;
}

/* It edits environ in place: setenv may move the array, and a shell keeps reading the original. */
static void export_run_variable(const char *folder)
{
    static char entry[sizeof REGUL_RUN_VARIABLE + PATH_MAX];
    snprintf(entry, sizeof entry, REGUL_RUN_VARIABLE "=%s", folder);
    for (char **at = environ; *at; at++)
        if (strncmp(*at, REGUL_OUT_VARIABLE "=", sizeof REGUL_OUT_VARIABLE) == 0 ||
            strncmp(*at, entry, sizeof REGUL_RUN_VARIABLE) == 0)
            *at = entry;
}

/* Every rank writes the same text, and none may see a part of it. */
static int copy_filter(const char *folder, const char *text, int rank)
{
    char temporary[PATH_MAX], path[PATH_MAX];
    regul_run_path(temporary, "%s/" TEMPORARY_PREFIX "filter-%d", folder, rank);
    regul_run_path(path, "%s/" FILTER_NAME, folder);
    FILE *file = fopen(temporary, "we");
    if (!file)
        return -errno;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written && rename(temporary, path) == 0 ? 0 : -errno;
}

static int claim(const char *folder, const char *filter)
{
    char path[PATH_MAX], absolute[PATH_MAX];
    struct regul_launcher launcher;
    regul_launcher_read(&launcher);
    struct rlimit limit; /* a write beyond it would kill a preloaded program with SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0)
        return -errno;
    if (limit.rlim_cur < HEADER_BYTES || (filter && limit.rlim_cur < strlen(filter)))
        return -EFBIG;
    if (!regul_run_path(path, "%s/run.json", folder))
        return -errno;
    int failure = regul_make_parents(path, 0777);
    if (failure < 0 || !realpath(folder, absolute))
        return failure < 0 ? failure : -errno;
    if (strlen(absolute) > LONGEST_FOLDER)
        return -ENAMETOOLONG;
    if ((failure = open_header(absolute, &launcher)) < 0)
        return failure;
    regul_run_path(path, "%s/ranks/%d.json", absolute, launcher.rank);
    if ((failure = regul_make_parents(path, 0777)) < 0)
        return failure;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    if (filter && (failure = copy_filter(absolute, filter, launcher.rank)) < 0) {
        close(fd);
        return failure;
    }
    flock(fd, LOCK_EX | LOCK_NB);
    export_run_variable(absolute);
    return fd;
}

int regul_run_claim(char *error, size_t size)
{
    const char *folder = getenv(REGUL_OUT_VARIABLE), *filter_path = regul_variable(REGUL_FILTER_VARIABLE);
    char *filter = filter_path ? regul_filter_read(filter_path, error, size) : NULL;
    if (filter_path && !filter)
        return -EINVAL;
    int result = claim(folder, filter);
    free(filter);
    if (result == -EEXIST)
        snprintf(error, size, "%s holds an earlier run. Name a new directory, or remove that one", folder);
    else if (result == -ENOTEMPTY)
        snprintf(error, size, "%s is not empty. Name a new or an empty directory", folder);
    else if (result < 0)
        snprintf(error, size, "cannot record in %s: %s", folder, strerror(-result));
    return result;
}

void regul_run_filter(const char *folder, struct regul_filter *filter)
{
    char path[PATH_MAX], error[256];
    *filter = (struct regul_filter){0};
    if (!regul_run_path(path, "%s/" FILTER_NAME, folder) || access(path, F_OK) < 0)
        return;
    char *text = regul_filter_read(path, error, sizeof error);
    if (text && !regul_filter_parse(filter, text, error, sizeof error))
        regul_filter_free(filter);
    free(text);
}
