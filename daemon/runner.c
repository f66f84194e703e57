#include "daemon/runner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/queue/db.h"
#include "daemon/queue/store.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/memory.h"
#include "daemon/supervisor/cgroup.h"
#include "daemon/supervisor/rescuer.h"
#include "libregul/base/message.h"
#include "libregul/ipc/sockets.h"

#define RETRY_NS REGUL_SECOND
#define MOST_HELD_WHILE_STARTED 64

static char cgroup_prefix[PATH_MAX - 24];
static int64_t job_open_files;
static int64_t paused_until_ns;
static bool must_review = true;

void runner_open(int64_t open_files)
{
    job_open_files = open_files;
    struct stat folder;
    char own_cgroup[PATH_MAX];
    if (!cgroup_find_own(own_cgroup, NULL) || access(own_cgroup, W_OK) < 0 || stat(".", &folder) < 0 ||
        snprintf(cgroup_prefix, sizeof cgroup_prefix, "%s/regul-job-%jx-%jx-", own_cgroup,
                 (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino) >= (int)sizeof cgroup_prefix ||
        rescuer_start(cgroup_prefix, "keepers") < 0)
        cgroup_prefix[0] = '\0';
}

static void sweep_files(const char *name)
{
    DIR *folder = opendir(name);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct regul_job job;
        int64_t id = strtoll(entry->d_name, NULL, 10);
        bool needed = store_get(id, &job) && job.state == REGUL_JOB_STARTED;
        if (!db_take_error() && id > 0 && !needed)
            unlink(store_path(name, id).text);
    }
    closedir(folder);
}

void runner_sweep(void)
{
    sweep_files("records");
    sweep_files("keepers");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s*", cgroup_prefix);
    glob_t found;
    if (!*cgroup_prefix || glob(pattern, GLOB_NOESCAPE | GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        rmdir(found.gl_pathv[i]);
    globfree(&found);
}

/* A fault that lasts is logged once. */
static void try_later(int64_t id, const char *what, const char *why)
{
    static char last[256];
    char line[sizeof last];
    snprintf(line, sizeof line, "cannot %s job %" PRId64 ": %s. Trying again every second.", what, id, why);
    if (strcmp(line, last) != 0)
        regul_message("%s", line);
    memcpy(last, line, sizeof last);
    paused_until_ns = regul_now_ns() + RETRY_NS;
    must_review = true;
}

/* If there is no room the keeper runs the job unregulated until a later review. */
static void attach(int fd, const struct stored_job *stored, bool is_new)
{
    board_lock();
    struct job *job = jobs_attach(fd, stored->launch.id, stored->launch.uid);
    if (job) {
        job->priority = stored->priority;
        job->memory_bytes = stored->memory_bytes;
        job->held = stored->held;
        job->cancelled = stored->cancelled;
        if (is_new) {
            job->stopped_at_ns = job->user->served_at_ns;
            job->user->starts = MAX(job->user->starts - 1, 0);
            job->user->ready = MAX(job->user->ready - 1, 0);
        }
    }
    board_unlock();
    board_wake(board.scheduler_wake_fd);
    if (!job) {
        close(fd);
        try_later(stored->launch.id, "supervise", "too many jobs have started");
    }
}

static enum regul_job_state outcome(const struct regul_record *record)
{
    if (!record->ended)
        return REGUL_JOB_LOST;
    if (record->cancelled || record->timed_out)
        return record->cancelled ? REGUL_JOB_CANCELLED : REGUL_JOB_TIMED_OUT;
    return record->status == 0 ? REGUL_JOB_DONE : REGUL_JOB_FAILED;
}

/* Books a job whose keeper has gone. */
static void settle(int64_t id, bool cancelled)
{
    char room[REGUL_PACKET_BYTES];
    struct regul_record record;
    int fd = open(store_path("records", id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT) {
        try_later(id, "read the record of", strerror(errno));
        return;
    }
    bool never_ran = regul_read_record(fd, &record, room) == 0 && !record.started;
    if (fd >= 0)
        close(fd);
    cgroup_release(record.cgroup);
    enum regul_job_state state = !never_ran  ? outcome(&record)
                                 : cancelled ? REGUL_JOB_CANCELLED
                                             : REGUL_JOB_QUEUED;
    db_begin(false);
    if (state == REGUL_JOB_QUEUED)
        store_set_started(id, false);
    else
        store_finish(id, state, record.started && record.ended ? &record : NULL);
    const char *error = db_commit();
    if (error) {
        try_later(id, "book the end of", error);
        return;
    }
    unlink(store_path("records", id).text);
    unlink(store_path("keepers", id).text);
    regul_message("job %" PRId64 ": %s", id, regul_job_state_name(state));
    if (state == REGUL_JOB_QUEUED)
        paused_until_ns = regul_now_ns() + RETRY_NS / 10; /* in case its keeper cannot run at all */
}

static void look_after(int64_t id)
{
    struct stored_job stored;
    if (!store_get_launch(id, &stored)) {
        try_later(id, "read", "the queue is unreadable");
        return;
    }
    int fd = regul_connect(store_path("keepers", id).text, SOCK_SEQPACKET);
    if (fd >= 0)
        attach(fd, &stored, false);
    else if (fd == -ECONNREFUSED || fd == -ENOENT)
        settle(id, stored.cancelled);
    else
        try_later(id, "reach", strerror(-fd));
}

/* Sees to every job that the queue calls started and the board does not hold. */
static void review(void)
{
    static int64_t ids[MAX_STARTED_JOBS];
    size_t count = 0;
    struct regul_job job;
    sqlite3_stmt *rows = store_list_state(EVERYBODY, REGUL_JOB_STARTED);
    while (count < REGUL_COUNT(ids) && store_row(rows, &job)) {
        board_lock();
        if (!jobs_find(job.id))
            ids[count++] = job.id;
        board_unlock();
    }
    must_review = db_take_error() != NULL;
    for (size_t i = 0; i < count; i++)
        look_after(ids[i]);
}

/* The log belongs to the job's owner, so that it counts against that user's quota. */
static int open_log(const struct regul_job_start *launch)
{
    int fd = open(store_path("logs", launch->id).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd >= 0 && board.system && fchown(fd, launch->uid, launch->gid) < 0) {
        int error = errno;
        close(fd);
        return -error;
    }
    return fd < 0 ? -errno : fd;
}

struct job_files {
    int log_fd, record_fd, listener_fd;
};

static int open_files(const struct regul_job_start *launch, struct job_files *files)
{
    if ((files->log_fd = open_log(launch)) < 0)
        return files->log_fd;
    files->record_fd = open(store_path("records", launch->id).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int error =
        files->record_fd < 0 ? -errno : regul_write_record(files->record_fd, &(struct regul_record){0});
    if (error)
        return error;
    files->listener_fd = regul_listen(store_path("keepers", launch->id).text, SOCK_SEQPACKET, 0600);
    return MIN(files->listener_fd, 0);
}

static const char *start_with(int64_t id, struct job_files *files)
{
    struct stored_job stored;
    if (!store_get_launch(id, &stored))
        return "the queue is unreadable";
    int error = open_files(&stored.launch, files);
    if (error)
        return strerror(-error);
    db_begin(false);
    store_set_started(id, true);
    const char *problem = db_commit();
    if (problem || !store_get_launch(id, &stored))
        return problem ? problem : "the queue is unreadable";

    char cgroup[PATH_MAX] = "";
    if (board.config.freezer && *cgroup_prefix)
        snprintf(cgroup, sizeof cgroup, "%s%" PRId64, cgroup_prefix, id);
    stored.launch.cgroup = cgroup;
    stored.launch.switch_user = board.system;
    stored.launch.open_files = job_open_files;
    int fd = -1;
    pid_t pid =
        regul_start_supervisor(&stored.launch, files->log_fd, files->record_fd, files->listener_fd, &fd);
    if (pid < 0)
        return strerror(-pid);
    regul_message("job %" PRId64 ": started for user %" PRId64 ": %.200s", id, stored.launch.uid,
                  stored.launch.command.data);
    attach(fd, &stored, true);
    return NULL;
}

static void start(int64_t id)
{
    struct job_files files = {-1, -1, -1};
    const char *problem = start_with(id, &files);
    if (problem)
        try_later(id, "start", problem);
    int fds[] = {files.log_fd, files.record_fd, files.listener_fd};
    for (size_t i = 0; i < REGUL_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* Stopped jobs keep their memory, so a user may have only so many. */
static bool may_start_more(const struct user *user)
{
    int unheld = 0;
    for (int i = 0; i < board.job_count; i++)
        unheld += board.jobs[i]->user == user && !board.jobs[i]->held;
    int most = 2 * board_cores();
    return unheld < most && user->jobs < most + MOST_HELD_WHILE_STARTED && board.job_count < MAX_STARTED_JOBS;
}

/* Tells the scheduler of a user's ready jobs. Returns the one to start now, or 0. */
static int64_t offer_jobs(uid_t uid, int64_t available_bytes, int64_t round)
{
    int64_t id = 0;
    struct stored_job next = {0};
    int ready = store_ready(uid, board_cores(), &id);
    if (ready)
        store_get_launch(id, &next);
    int64_t need_bytes = next.memory_bytes ? next.memory_bytes : board.config.job_memory_bytes;
    board_lock();
    struct user *user = board_user(uid);
    if (user) {
        user->lacks_memory = ready && memory_free_for(uid, available_bytes) < need_bytes;
        ready = user->lacks_memory || !may_start_more(user) ? 0 : ready;
        if (ready != user->ready)
            board_wake(board.scheduler_wake_fd);
        if (!user->ready)
            user->served_at_ns = regul_now_ns();
        user->ready = ready;
        user->offered_in_round = round;
    }
    bool wanted = user && ready && user->starts > 0;
    board_unlock();
    return wanted ? id : 0;
}

static void withdraw_other_offers(int64_t round)
{
    board_lock();
    for (int i = 0; i < board.user_count; i++) {
        struct user *user = board.users[i];
        if (user->offered_in_round == round)
            continue;
        if (user->ready)
            board_wake(board.scheduler_wake_fd);
        user->ready = 0;
        user->lacks_memory = false;
    }
    board_unlock();
}

int64_t runner_step(bool *changed)
{
    static int64_t round;
    board_lock();
    bool ended = board.jobs_ended;
    board.jobs_ended = false;
    board_unlock();
    if (ended || (must_review && regul_now_ns() >= paused_until_ns)) {
        review();
        *changed = true;
    }

    int64_t wait_ns = must_review ? RETRY_NS : INT64_MAX;
    round++;
    bool paused = regul_now_ns() < paused_until_ns;
    for (int64_t uid = -1; !paused && (uid = store_next_user(uid)) >= 0;) {
        int64_t id = offer_jobs(uid, memory_available_bytes(), round);
        if (id)
            start(id);
        wait_ns = MIN(wait_ns, id ? 0 : RETRY_NS);
    }
    withdraw_other_offers(round);
    db_take_error();
    return paused ? MAX(paused_until_ns - regul_now_ns(), 0) : wait_ns;
}
