#include "daemon/dispatch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/admission.h"
#include "daemon/queue/db.h"
#include "daemon/queue/job_files.h"
#include "daemon/queue/store.h"
#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/supervisor/freezer.h"
#include "libregul/base/message.h"
#include "libregul/ipc/sockets.h"
#include "libregul/sys/cgroup.h"

#define RETRY_NS REGUL_SECOND

static char cgroup_prefix[PATH_MAX - 24];
static int64_t job_open_files;
static int64_t paused_until_ns;
static bool must_reconcile = true;
static char last_problem[256];
static int64_t problem_at_ns;

void dispatch_open(int64_t open_files)
{
    job_open_files = open_files;
    struct stat folder;
    char own_cgroup[PATH_MAX];
    if (!regul_cgroup_find_own(own_cgroup, NULL) || access(own_cgroup, W_OK) < 0 || stat(".", &folder) < 0 ||
        snprintf(cgroup_prefix, sizeof cgroup_prefix, "%s/regul-job-%jx-%jx-", own_cgroup,
                 (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino) >= (int)sizeof cgroup_prefix ||
        freezer_start_watchdog(cgroup_prefix, "keepers") < 0)
        cgroup_prefix[0] = '\0';
}

static void remove_if_stale(enum job_file kind, int64_t id, void *unused)
{
    (void)unused;
    struct regul_job job;
    bool needed = store_get(id, &job) && job.state == REGUL_JOB_STARTED;
    if (!db_take_error() && !needed)
        unlink(job_path(kind, id).text);
}

void dispatch_remove_leftovers(void)
{
    job_files_each(JOB_RECORD, remove_if_stale, NULL);
    job_files_each(JOB_SOCKET, remove_if_stale, NULL);
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s*", cgroup_prefix);
    glob_t found;
    if (!*cgroup_prefix || glob(pattern, GLOB_NOESCAPE | GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        rmdir(found.gl_pathv[i]);
    globfree(&found);
}

/* Pauses the starting of jobs. An error that repeats is logged only once. */
static void try_later(int64_t id, const char *what, const char *why)
{
    static int64_t last_id;
    char line[sizeof last_problem];
    snprintf(line, sizeof line, "the daemon cannot %s a job: %s", what, why);
    if (id != last_id || strcmp(line, last_problem) != 0)
        regul_message("cannot %s job %" PRId64 ": %s. Trying again every second.", what, id, why);
    memcpy(last_problem, line, sizeof line);
    last_id = id;
    problem_at_ns = regul_now_ns();
    paused_until_ns = problem_at_ns + RETRY_NS;
    must_reconcile = true;
}

const char *dispatch_problem(void)
{
    return problem_at_ns && regul_now_ns() - problem_at_ns < 2 * RETRY_NS ? last_problem : NULL;
}

/* Hands a job to the scheduler. If there is no room, the job runs unregulated until a later attempt. */
static void attach(int fd, const struct stored_job *stored, bool is_new)
{
    state_lock();
    struct job *job = jobs_attach(fd, stored->launch.id, stored->launch.uid);
    if (job) {
        job->priority = stored->priority;
        job->memory_bytes = stored->memory_bytes;
        job->held = stored->held;
        job->cancelled = stored->cancelled;
        if (is_new) { /* its time in the queue counts toward max-stop */
            job->stopped_at_ns = job->user->served_at_ns;
            job->user->starts = MAX(job->user->starts - 1, 0);
            job->user->ready = MAX(job->user->ready - 1, 0);
        }
    }
    state_unlock();
    state_wake(SCHEDULER_THREAD);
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
    if (record->over_memory || record->over_log)
        return record->over_memory ? REGUL_JOB_OVER_MEMORY : REGUL_JOB_OVER_LOG;
    return record->status == 0 ? REGUL_JOB_DONE : REGUL_JOB_FAILED;
}

/* Writes the result of a job whose supervisor has gone, or queues the job again if it never ran. */
static void record_result(int64_t id, bool cancelled)
{
    char buffer[REGUL_PACKET_BYTES];
    struct regul_record record;
    int fd = open(job_path(JOB_RECORD, id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT) {
        try_later(id, "read the record of", strerror(errno));
        return;
    }
    int unread = regul_read_record(fd, &record, buffer);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && unread && unread != -EBADMSG) {
        try_later(id, "read the record of", strerror(-unread));
        return;
    }
    bool never_ran = !unread && !record.started;
    freezer_release(record.cgroup);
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
        try_later(id, "record the end of", error);
        return;
    }
    if (never_ran)
        unlink(job_path(JOB_LOG, id).text);
    unlink(job_path(JOB_RECORD, id).text);
    unlink(job_path(JOB_SOCKET, id).text);
    regul_message("job %" PRId64 ": %s", id, regul_job_state_name(state));
    if (state == REGUL_JOB_QUEUED)
        paused_until_ns = regul_now_ns() + RETRY_NS / 10; /* in case its supervisor cannot run at all */
}

static void reconnect_or_finish(int64_t id)
{
    struct stored_job stored;
    if (!store_get_launch(id, &stored)) {
        try_later(id, "read", "the queue is unreadable");
        return;
    }
    int fd = regul_connect(job_path(JOB_SOCKET, id).text, SOCK_SEQPACKET);
    if (fd >= 0)
        attach(fd, &stored, false);
    else if (fd == -ECONNREFUSED || fd == -ENOENT)
        record_result(id, stored.cancelled);
    else
        try_later(id, "reach", strerror(-fd));
}

/* Finds the jobs that are started according to the queue, but are missing from job_table. */
static void reconcile(void)
{
    static int64_t ids[MAX_STARTED_JOBS];
    size_t count = 0;
    struct regul_job job;
    sqlite3_stmt *rows = store_list_state(EVERYBODY, REGUL_JOB_STARTED);
    while (count < REGUL_COUNT(ids) && store_next_row(rows, &job)) {
        state_lock();
        if (!jobs_find(job.id))
            ids[count++] = job.id;
        state_unlock();
    }
    must_reconcile = db_take_error() != NULL;
    for (size_t i = 0; i < count; i++)
        reconnect_or_finish(ids[i]);
}

struct supervisor_files {
    int log_fd, record_fd, listener_fd;
};

/* rollback.c relies on the record being older than the log. The log belongs to the job's owner, so that it
 * counts against that user's quota. */
static int open_files(const struct regul_job_start *launch, struct supervisor_files *files)
{
    int error = job_files_make_folders();
    if (error)
        return error;
    files->record_fd = open(job_path(JOB_RECORD, launch->id).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    error = files->record_fd < 0 ? -errno : regul_write_record(files->record_fd, &(struct regul_record){0});
    if (error || (files->log_fd = job_files_create_log(launch->id)) < 0)
        return error ? error : files->log_fd;
    if (config.system && fchown(files->log_fd, launch->uid, launch->gid) < 0)
        return -errno;
    files->listener_fd = regul_listen(job_path(JOB_SOCKET, launch->id).text, SOCK_SEQPACKET, 0600);
    return MIN(files->listener_fd, 0);
}

/* The configuration gives the default. Under the system's daemon, only root may go beyond it. */
static int64_t cap_for(int64_t uid, int64_t asked_bytes, int64_t configured_bytes)
{
    bool may_exceed = !configured_bytes || !config.system || uid == 0;
    return !asked_bytes ? configured_bytes : may_exceed ? asked_bytes : MIN(asked_bytes, configured_bytes);
}

/* Returns NULL, or why the job could not be started. The caller closes the files. */
static const char *spawn_supervisor(int64_t id, struct supervisor_files *files)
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
    if (config.freezer && *cgroup_prefix)
        snprintf(cgroup, sizeof cgroup, "%s%" PRId64, cgroup_prefix, id);
    stored.launch.cgroup = cgroup;
    stored.launch.switch_user = config.system;
    stored.launch.open_files = job_open_files;
    stored.launch.max_memory_bytes =
        cap_for(stored.launch.uid, stored.launch.max_memory_bytes, config.max_memory_bytes);
    stored.launch.max_log_bytes =
        cap_for(stored.launch.uid, stored.launch.max_log_bytes, config.max_log_bytes);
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

static void start_job(int64_t id)
{
    struct supervisor_files files = {-1, -1, -1};
    const char *problem = spawn_supervisor(id, &files);
    if (problem)
        try_later(id, "start", problem);
    if (problem && files.log_fd >= 0)
        unlink(job_path(JOB_LOG, id).text);
    int fds[] = {files.log_fd, files.record_fd, files.listener_fd};
    for (size_t i = 0; i < REGUL_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* Tells the scheduler how many of a user's jobs are ready. Returns the id of the one to start, or 0. */
static int64_t report_ready_jobs(uid_t uid)
{
    int64_t id = 0;
    struct stored_job next = {0};
    int ready = store_count_ready(uid, config_cores(), &id);
    if (ready)
        store_get_launch(id, &next);
    int64_t available_bytes = admission_available_bytes();
    int64_t need_bytes = next.memory_bytes ? next.memory_bytes : config.job_memory_bytes;
    state_lock();
    struct user *user = users_get(uid);
    if (user) {
        enum user_obstacle obstacle = !ready ? OBSTACLE_NONE
                                      : !admission_has_memory(user, need_bytes, available_bytes)
                                          ? OBSTACLE_MEMORY
                                      : !admission_has_slot(user) ? OBSTACLE_STARTED_JOBS
                                                                  : OBSTACLE_NONE;
        users_set_ready(user, obstacle ? 0 : ready, obstacle);
    }
    bool wanted = user && user->ready && user->starts > 0;
    state_unlock();
    return wanted ? id : 0;
}

int64_t dispatch_step(bool *changed)
{
    state_lock();
    bool ended = job_table.some_ended;
    job_table.some_ended = false;
    state_unlock();
    if (ended || (must_reconcile && regul_now_ns() >= paused_until_ns)) {
        reconcile();
        *changed = true;
    }

    int64_t wait_ns = must_reconcile ? RETRY_NS : INT64_MAX;
    bool paused = regul_now_ns() < paused_until_ns;
    for (int64_t uid = -1; !paused && (uid = store_next_queued_user(uid)) >= 0;) {
        int64_t id = report_ready_jobs(uid);
        if (id)
            start_job(id);
        wait_ns = MIN(wait_ns, id ? 0 : RETRY_NS);
    }
    state_lock();
    users_expire_ready();
    state_unlock();
    db_take_error();
    return paused ? MAX(paused_until_ns - regul_now_ns(), 0) : wait_ns;
}
