#include "report/run/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "report/run/part.h"
#include "report/run/text.h"

#define LOCK_NAME ".lock"

static bool exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return regul_run_path(path, "%s/%s", folder, name) && access(path, F_OK) == 0;
}

/* A writer holds a lock on its file. If the file system has no locks, this returns the guess. */
static bool writer_is_running(const char *path, bool guess)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool held = flock(fd, LOCK_SH | LOCK_NB) < 0 && (errno == EWOULDBLOCK || guess);
    close(fd);
    return held;
}

/* Returns -1 if the folder cannot be written. The holder may remove the file once the work is done. */
static int lock_folder(const char *folder)
{
    char path[PATH_MAX];
    int fd =
        regul_run_path(path, "%s/" LOCK_NAME, folder) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd >= 0)
        flock(fd, LOCK_EX);
    return fd;
}

static void unlock_folder(const char *folder, int fd, bool done)
{
    if (done)
        run_remove(folder, LOCK_NAME);
    close(fd);
}

static void free_part_names(struct regul_run *run)
{
    while (run->part_count)
        free(run->parts[--run->part_count]);
    free(run->parts);
    run->parts = NULL;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool list_parts(struct regul_run *run)
{
    char path[PATH_MAX];
    free_part_names(run);
    regul_run_path(path, "%s/parts", run->folder);
    int count = scandir(path, &run->parts, is_visible, versionsort);
    run->part_count = MAX(count, 0);
    return count >= 0 || errno == ENOENT || run_fail(run, "cannot read %s: %s", path, strerror(errno));
}

static bool read_header(struct regul_run *run, const char *folder)
{
    char path[PATH_MAX];
    *run = (struct regul_run){0};
    if (!regul_run_path(path, "%s/run.json", folder) || !regul_run_path(run->folder, "%s", folder))
        return run_fail(run, "cannot read %.200s: %s", folder, strerror(errno));
    for (size_t length = strlen(run->folder); length > 1 && run->folder[length - 1] == '/';)
        run->folder[--length] = '\0';
    regul_run_path(path, "%s/run.json", run->folder);
    if (!(run->header = run_load(run, path, "regul run")))
        return false;
    json_int_t ranks = integer_in(run->header, "ranks");
    return (ranks >= 1 && ranks <= REGUL_MAX_RANKS) ||
           run_fail(run, "%s is damaged: it has no number of ranks", path);
}

/* Reads the live file's header alone. Returns false if there is no such file. */
static bool peek_live_header(struct regul_run *run, size_t index, struct part *part,
                             struct live_process *process)
{
    char path[PATH_MAX];
    *part = (struct part){.run = run};
    *process = (struct live_process){0};
    regul_run_path(part->folder, "%s/parts/%s", run->folder, run->parts[index]->d_name);
    int fd = regul_run_path(path, "%s/live", part->folder) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool read_whole = read(fd, process, sizeof *process) == sizeof *process;
    close(fd);
    part->running = writer_is_running(path, !read_whole || !process->complete);
    return true;
}

static bool load_and_name_paths(struct part *part)
{
    struct regul_filter filter;
    if (!part_load(part))
        return false;
    regul_run_filter(part->run->folder, &filter);
    part_name_paths(part, &filter);
    regul_filter_free(&filter);
    return true;
}

/* After an exec the process records into a part with the next serial number. */
static bool has_called_exec(const struct part *part)
{
    char next[PATH_MAX];
    const char *dash = strrchr(part->folder, '-');
    return dash &&
           regul_run_path(next, "%.*s-%ld", (int)(dash - part->folder), part->folder,
                          strtol(dash + 1, NULL, 10) + 1) &&
           access(next, F_OK) == 0;
}

static bool write_part(struct part *part, const struct regul_ending *killed)
{
    char path[PATH_MAX];
    if (!load_and_name_paths(part))
        return false;
    if (killed && !has_called_exec(part))
        part->ended_ns = MAX(part->ended_ns, killed->ended_ns);
    bool late = part->process->traced && exists(part->run->folder, "traces.otf2");
    if (late)
        json_array_append_new(part->notes,
                              json_string("The trace lacks this process, which outlived the run."));
    json_t *profile = part_profile(part);
    regul_run_path(path, "%s/profile.json", part->folder);
    bool written =
        run_save(part->run, path, profile) && (!part->process->traced || late || part_write_trace(part));
    json_decref(profile);
    if (!written)
        return false;
    run_remove(part->folder, "live");
    for (uint32_t i = 0; i < part->thread_count; i++)
        run_remove(part->folder, text_format("events-%u", i).text);
    return true;
}

static bool finish_part(struct part *part, const struct regul_ending *killed)
{
    int lock = lock_folder(part->folder);
    if (lock < 0)
        return run_fail(part->run, "cannot write in %s: %s", part->folder, strerror(errno));
    bool finished = !exists(part->folder, "live") || write_part(part, killed);
    unlock_folder(part->folder, lock, finished);
    part_free(part);
    return finished;
}

/* Converts the parts of ended processes, or only one rank's. It carries on after a failure, and keeps the
 * first error. */
static bool finish_parts(struct regul_run *run, const struct regul_ending *ending, bool *running)
{
    char error[sizeof run->error] = "", host[sizeof((struct live_process *)NULL)->host] = "";
    gethostname(host, sizeof host - 1);
    size_t length = strlen(regul_plain_name(host));
    bool own_only = ending && ending->ranks > 1;
    for (size_t i = 0; i < run->part_count; i++) {
        struct part part;
        struct live_process process;
        bool here = strncmp(run->parts[i]->d_name, host, length) == 0;
        if ((own_only && !here) || !peek_live_header(run, i, &part, &process) ||
            (own_only && process.rank != ending->rank))
            continue;
        bool child = ending && here && process.pid == ending->pid;
        part.running &= !child;
        *running |= part.running;
        if (!part.running && !finish_part(&part, child && !process.complete ? ending : NULL) && !error[0])
            memcpy(error, run->error, sizeof error);
    }
    memcpy(run->error, error, sizeof error);
    return !error[0];
}

static bool has_events(const struct regul_run *run)
{
    for (size_t i = 0; i < run->part_count; i++) {
        char folder[PATH_MAX];
        if (regul_run_path(folder, "%s/parts/%s", run->folder, run->parts[i]->d_name) &&
            exists(folder, "trace.json"))
            return true;
    }
    return false;
}

static bool join(struct regul_run *run)
{
    if (exists(run->folder, "traces.otf2") || !has_events(run))
        return true;
    int lock = lock_folder(run->folder);
    if (lock < 0)
        return run_fail(run, "cannot write in %s: %s", run->folder, strerror(errno));
    bool joined = exists(run->folder, "traces.otf2") || part_join_traces(run);
    unlock_folder(run->folder, lock, joined);
    if (joined)
        run->error[0] = '\0';
    return joined;
}

/* Whether every rank has saved its record. With gone_is_enough, a rank that died without one counts too. */
static bool ranks_are_done(const struct regul_run *run, bool gone_is_enough)
{
    for (json_int_t rank = integer_in(run->header, "ranks"); rank-- > 0;) {
        char path[PATH_MAX];
        struct stat status;
        regul_run_path(path, "%s/ranks/%lld.json", run->folder, rank);
        if ((stat(path, &status) < 0 || status.st_size == 0) &&
            (!gone_is_enough || writer_is_running(path, false)))
            return false;
    }
    return true;
}

bool regul_run_open(struct regul_run *run, const char *folder)
{
    if (!read_header(run, folder) || !list_parts(run))
        return false;
    if (access(run->folder, W_OK) == 0) {
        bool running = false, ended = ranks_are_done(run, false), gone = ended || ranks_are_done(run, true);
        if (!list_parts(run) || !finish_parts(run, NULL, &running) ||
            ((ended || (gone && !running)) && !join(run)))
            return false;
    }
    if (exists(run->folder, "traces.otf2") || exists(run->folder, "traces.def"))
        regul_run_path(run->trace, "%s/traces.otf2", run->folder);
    return true;
}

bool regul_run_end_rank(struct regul_run *run, const char *folder, const struct regul_ending *ending)
{
    char path[PATH_MAX];
    bool running = false;
    if (!read_header(run, folder) || !list_parts(run))
        return false;
    bool finished = finish_parts(run, ending, &running);
    regul_run_path(path, "%s/ranks/%d.json", run->folder, ending->rank);
    if (!run_save(run, path, ending->record) || !finished)
        return false;
    return !ranks_are_done(run, false) || (list_parts(run) && finish_parts(run, NULL, &running) && join(run));
}

void regul_run_close(struct regul_run *run)
{
    free_part_names(run);
    json_decref(run->header);
    run->header = NULL;
}

json_t *regul_run_profile(struct regul_run *run, size_t index)
{
    char path[PATH_MAX];
    struct part part;
    struct live_process process;
    if (peek_live_header(run, index, &part, &process) && !exists(part.folder, "profile.json")) {
        json_t *profile = load_and_name_paths(&part) ? part_profile(&part) : NULL;
        part_free(&part);
        if (profile || exists(part.folder, "live")) /* another process may just have finished it */
            return profile;
    }
    regul_run_path(path, "%s/profile.json", part.folder);
    return run_load(run, path, "regul profile");
}

json_t *regul_run_rank(struct regul_run *run, int rank)
{
    char path[PATH_MAX];
    struct stat status;
    run->error[0] = '\0';
    regul_run_path(path, "%s/ranks/%d.json", run->folder, rank);
    return stat(path, &status) == 0 && status.st_size > 0 ? run_load(run, path, "regul rank") : NULL;
}
