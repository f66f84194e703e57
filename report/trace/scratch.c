#include "report/trace/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/heap.h"

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM};

static struct {
    const struct analysers *analysers;
    char folder[PATH_MAX - 16];
    char own_paths[SCRATCH_STREAMS][PATH_MAX];
    int64_t sizes[SCRATCH_STREAMS];
    int *descriptors; /* of every analyser's files, or -1 until they are needed */
    bool named;       /* the files are still in the folder */
} scratch;

/* Async-signal-safe. The rmdir succeeds for the last analyser. */
static void remove_files(void)
{
    if (!scratch.named)
        return;
    for (int stream = 0; stream < SCRATCH_STREAMS; stream++)
        unlink(scratch.own_paths[stream]);
    rmdir(scratch.folder);
    scratch.named = false;
}

static void on_signal(int number)
{
    remove_files();
    raise(number);
}

static void remove_at_exit_or_signal(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, before;
    for (size_t i = 0; i < REGUL_COUNT(fatal_signals); i++)
        if (sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    atexit(remove_files);
}

static void report_failure(const char *verb, const char *folder, const char *cause)
{
    regul_message("cannot %s temporary files in '%s': %s. Name another folder with --scratch%s.", verb,
                  folder, cause, scratch.analysers->count > 1 ? ", one that every host shares" : "");
}

/* Sets scratch.folder, to "" on failure. */
static void make_folder(const char *const *folders)
{
    for (; *folders; folders++) {
        snprintf(scratch.folder, sizeof scratch.folder, "%s/regul-scratch-XXXXXX", *folders);
        if (mkdtemp(scratch.folder))
            return;
        if (!folders[1])
            report_failure("make", *folders, strerror(errno));
    }
    scratch.folder[0] = '\0';
}

static int file_count(void)
{
    return scratch.analysers->count * SCRATCH_STREAMS;
}

static int own_file(enum scratch_stream stream)
{
    return scratch.analysers->self * SCRATCH_STREAMS + (int)stream;
}

static bool create_files(void)
{
    scratch.named = true;
    for (int stream = 0; stream < SCRATCH_STREAMS; stream++) {
        int file = own_file(stream);
        snprintf(scratch.own_paths[stream], PATH_MAX, "%s/%d", scratch.folder, file);
        scratch.descriptors[file] =
            open(scratch.own_paths[stream], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (scratch.descriptors[file] < 0) {
            report_failure("make", scratch.folder, strerror(errno));
            return false;
        }
    }
    return true;
}

static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool scratch_open(const struct analysers *analysers, const char *const *folders)
{
    memset(&scratch, 0, sizeof scratch);
    scratch.analysers = analysers;
    if (analysers->self == 0)
        make_folder(folders);
    analysers_broadcast(analysers, scratch.folder, sizeof scratch.folder);
    if (!scratch.folder[0])
        return false;
    scratch.descriptors = heap_alloc(file_count(), sizeof(int));
    memset(scratch.descriptors, -1, file_count() * sizeof(int));
    bool created = create_files();
    if (analysers->count == 1) {
        remove_files(); /* no other analyser has to open them */
    } else {
        remove_at_exit_or_signal();
        allow_many_files();
    }
    if (analysers_agree(analysers, created))
        return true;
    scratch_close();
    return false;
}

static void check(bool done, const char *verb)
{
    if (done)
        return;
    report_failure(verb, scratch.folder, errno ? strerror(errno) : "a file is too short");
    exit(REPORT_EXIT_FAILED);
}

struct extent scratch_append(enum scratch_stream stream, const void *data, size_t size)
{
    struct extent extent = {own_file(stream), scratch.sizes[stream], (int64_t)size};
    for (size_t done = 0; done < size;) {
        ssize_t written = write(scratch.descriptors[extent.file], (const char *)data + done, size - done);
        check(written > 0, "write");
        done += written;
    }
    scratch.sizes[stream] += extent.size;
    return extent;
}

void scratch_read(const struct extent *extent, int64_t offset, void *data, size_t size)
{
    int *descriptor = &scratch.descriptors[extent->file];
    if (*descriptor < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%d", scratch.folder, (int)extent->file);
        *descriptor = open(path, O_RDONLY | O_CLOEXEC);
        check(*descriptor >= 0, "read");
    }
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t got = pread(*descriptor, (char *)data + done, size - done, extent->offset + offset + done);
        check(got > 0, "read");
        done += got;
    }
}

static void close_files(bool own_too)
{
    for (int file = 0; file < file_count(); file++) {
        if (scratch.descriptors[file] >= 0 &&
            (own_too || file / SCRATCH_STREAMS != scratch.analysers->self)) {
            close(scratch.descriptors[file]);
            scratch.descriptors[file] = -1;
        }
    }
}

/* On NFS a reader sees only what was synced before it opened the file, so others' files are reopened. */
static void publish(void)
{
    close_files(false);
    for (int stream = 0; scratch.analysers->count > 1 && stream < SCRATCH_STREAMS; stream++)
        check(fdatasync(scratch.descriptors[own_file(stream)]) == 0, "write");
}

void *scratch_share(const void *items, size_t *count, size_t size)
{
    int analysers = scratch.analysers->count;
    struct extent own = scratch_append(SCRATCH_RECORDS, items, *count * size);
    publish();
    struct extent *extents = analysers_gather(scratch.analysers, &own, sizeof own);
    size_t total = 0;
    for (int analyser = 0; analyser < analysers; analyser++)
        total += extents[analyser].size;
    char *all = heap_alloc(total, 1), *at = all;
    for (int analyser = 0; analyser < analysers; at += extents[analyser++].size)
        scratch_read(&extents[analyser], 0, at, extents[analyser].size);
    free(extents);
    *count = total / size;
    return all;
}

void scratch_close(void)
{
    analysers_agree(scratch.analysers, true);
    close_files(true);
    free(scratch.descriptors);
    scratch.descriptors = NULL;
    remove_files();
}
