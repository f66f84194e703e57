#include "daemon/supervisor/supervisor.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/supervisor/caps.h"
#include "daemon/supervisor/freezer.h"
#include "daemon/supervisor/launch.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/tree.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/store/live_timeline.h"
#include "libregul/sys/perf.h"

#define NEVER INT64_MAX
#define GRACE_NS (2 * REGUL_SECOND)
#define KILL_AGAIN_NS (100 * REGUL_MS)
#define FIRST_RECHECK_NS (500 * REGUL_US)

static struct regul_job_start launch;
static struct regul_record record;
static int daemon_fd = REGUL_SUPERVISOR_DAEMON_FD, freezer_fd = -1, counter_fd = -1;
static cpu_set_t all_cpus, job_cpus;
static bool running, ending, program_ended, first_reaped;
static int64_t running_since_ns, recheck_delay_ns;
static int64_t lease_ends_ns = NEVER, recheck_at_ns = NEVER, kill_at_ns = NEVER, check_caps_at_ns = NEVER;
static int clean_scans;
static struct live_track track; /* when a fill job ran beside its program */

static void extend_track(int64_t now_ns)
{
    if (launch.id || program_ended || !record.started)
        return;
    if (!track.origin_ns)
        live_track_begin(&track, LIVE_DAEMON_TRACK, now_ns, now_ns);
    live_track_set(&track, (struct live_levels){{[TRACK_JOBS] = running}}, now_ns);
}

static void update_record(void)
{
    int64_t now_ns = regul_now_ns();
    if (running)
        record.run_ns += now_ns - running_since_ns;
    running_since_ns = now_ns;
    extend_track(now_ns);
    struct tree_usage usage = tree_measure();
    record.cpu_ns = MAX(record.cpu_ns, usage.cpu_ns);
    record.resident_bytes = usage.resident_bytes;
    record.active = usage.active;
    record.counted = counter_fd >= 0 && read(counter_fd, &record.cache_misses, sizeof(int64_t)) > 0;
    if (!program_ended)
        record.fill_cpu_ns = record.cpu_ns;
}

static int save_record(void)
{
    int error = regul_write_record(REGUL_SUPERVISOR_RECORD_FD, &record);
    return error ? error : fdatasync(REGUL_SUPERVISOR_RECORD_FD) < 0 ? -errno : 0;
}

_Noreturn static void finish(void)
{
    update_record();
    caps_finish(&launch, &record);
    freezer_release(record.cgroup);
    record.ended = true;
    record.ended_at_ns = regul_clock_ns(CLOCK_REALTIME);
    while (save_record() == -ENOSPC && record.pid > 0) /* some file systems need space even to overwrite */
        sleep(1);
    if (track.origin_ns)
        (void)!pwrite(REGUL_SUPERVISOR_RECORD_FD, &track, sizeof track, REGUL_JOB_TRACK_OFFSET);
    _exit(0);
}

/* The children inherit the counter, it starts at their exec, and reading it here sums them all. */
static int open_miss_counter(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .disabled = 1,
                                    .config = PERF_COUNT_HW_CACHE_MISSES,
                                    .inherit = 1,
                                    .enable_on_exec = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return regul_perf_open(&event, 0, -1, -1);
}

/* The record reaches the disk first, so that no later daemon runs the job again. */
static void start_job(void)
{
    record.started = true;
    record.cgroup = launch.cgroup;
    int error = save_record();
    if (!error) {
        counter_fd = launch.id ? open_miss_counter() : -1;
        record.pid = *launch.cgroup ? freezer_fork(launch.cgroup, &freezer_fd) : -1;
        if (record.pid < 0) {
            record.cgroup = "";
            record.pid = fork();
        }
        error = record.pid < 0 ? -errno : 0;
    }
    if (error) {
        regul_message("cannot start the job: %s", strerror(-error));
        record.status = W_EXITCODE(125, 0);
        finish();
    }
    if (record.pid == 0) {
        sched_setaffinity(0, sizeof job_cpus, &job_cpus);
        launch_job(&launch);
    }
    if (freezer_fd < 0)
        tree_set_leader(record.pid);
    if (launch.max_memory_bytes || launch.max_log_bytes)
        check_caps_at_ns = 0;
}

static void run_job(const cpu_set_t *cpus)
{
    bool moved = !CPU_EQUAL(cpus, &job_cpus);
    job_cpus = *cpus;
    bool fresh = !record.started;
    if (fresh)
        start_job();
    else if (moved)
        tree_move(cpus);
    if (running)
        return;
    if (freezer_fd >= 0)
        freezer_set(freezer_fd, false);
    if (!fresh)
        tree_continue();
    running = true;
    running_since_ns = regul_now_ns();
    extend_track(running_since_ns);
    lease_ends_ns = recheck_at_ns = NEVER;
}

/* A process may be forking when the signal arrives, so repeat until two scans in a row find all stopped. */
static void stop_by_signals(void)
{
    clean_scans = tree_stop() ? clean_scans + 1 : 0;
    recheck_at_ns = clean_scans >= 2 ? NEVER : regul_now_ns() + recheck_delay_ns;
    recheck_delay_ns = MIN(2 * recheck_delay_ns, REGUL_SECOND);
}

static void stop_job(int64_t lease_ns)
{
    if (ending || !record.started)
        return;
    int64_t now_ns = regul_now_ns();
    lease_ends_ns = lease_ns ? now_ns + lease_ns : NEVER;
    if (!running)
        return;
    running = false;
    extend_track(now_ns);
    record.run_ns += now_ns - running_since_ns;
    clean_scans = 0;
    recheck_delay_ns = FIRST_RECHECK_NS;
    if (freezer_fd < 0 || !freezer_set(freezer_fd, true))
        stop_by_signals();
}

/* Sends SIGTERM, and later SIGKILL. cause is the flag in the record that says why. */
static void end_job(bool *cause)
{
    if (ending)
        return;
    ending = *cause = true;
    if (!record.started)
        finish();
    tree_signal(SIGTERM);
    run_job(&job_cpus);
    kill_at_ns = regul_now_ns() + GRACE_NS;
}

static void reap(void)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
        if (pid == record.pid && !first_reaped) {
            record.status = status;
            first_reaped = true;
            tree_set_leader(0);
        }
    if (pid < 0 && errno == ECHILD && record.started)
        finish();
}

static void read_signals(int fd)
{
    struct signalfd_siginfo signal;
    while (read(fd, &signal, sizeof signal) > 0) {
        reap();
        if (signal.ssi_signo == REGUL_PROGRAM_ENDED_SIGNAL || signal.ssi_signo == SIGTERM) {
            update_record();
            program_ended = true;
        }
        if (signal.ssi_signo == SIGTERM)
            end_job(&record.cancelled);
    }
}

static void handle_order(const struct regul_order *order)
{
    if (order->action == REGUL_ORDER_RUN) {
        run_job(CPU_COUNT(&order->cpus) ? &order->cpus : &all_cpus);
    } else if (order->action == REGUL_ORDER_STOP) {
        stop_job(order->lease_ns);
    } else if (order->action == REGUL_ORDER_END) {
        end_job(&record.cancelled);
    } else if (order->action == REGUL_ORDER_REPORT) {
        update_record();
        regul_send_packet(daemon_fd, &regul_record_layout, &record);
    }
}

/* While there is no daemon, the job runs freely. */
static void disconnect_daemon(void)
{
    if (daemon_fd >= 0)
        close(daemon_fd);
    daemon_fd = -1;
    run_job(&all_cpus);
}

static void read_order(void)
{
    char packet[REGUL_PACKET_BYTES];
    struct regul_order order;
    ssize_t size = recv(daemon_fd, packet, sizeof packet, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        disconnect_daemon();
    else if (size > 0 && regul_decode(packet, size, &regul_order_layout, &order) == 0)
        handle_order(&order);
}

/* It needs no check of credentials: only the daemon's user can enter the folder that holds the socket. */
static void accept_daemon(void)
{
    int fd = accept4(REGUL_SUPERVISOR_LISTENER_FD, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    disconnect_daemon();
    daemon_fd = fd;
}

static int64_t timeout_at_ns(void)
{
    return launch.timeout_ns && running && !ending ? running_since_ns + launch.timeout_ns - record.run_ns
                                                   : NEVER;
}

/* A job that has passed a cap gets no time to clean up, since it would go on growing meanwhile. */
static void check_caps(int64_t now_ns)
{
    check_caps_at_ns = now_ns + caps_check(&launch, &record);
    if (record.over_memory || record.over_log) {
        ending = true;
        kill_at_ns = now_ns;
        check_caps_at_ns = NEVER;
    }
}

/* Acts on the deadlines that have passed, and returns the time until the next. */
static struct timespec run_timers(void)
{
    int64_t now_ns = regul_now_ns();
    if (now_ns >= lease_ends_ns)
        run_job(&job_cpus);
    if (now_ns >= recheck_at_ns)
        stop_by_signals();
    if (now_ns >= timeout_at_ns())
        end_job(&record.timed_out);
    if (now_ns >= check_caps_at_ns)
        check_caps(now_ns);
    if (now_ns >= kill_at_ns) {
        tree_signal(SIGKILL);
        kill_at_ns = now_ns + KILL_AGAIN_NS;
    }
    int64_t next_ns = MIN(MIN(lease_ends_ns, recheck_at_ns), MIN(timeout_at_ns(), kill_at_ns));
    next_ns = running ? MIN(next_ns, check_caps_at_ns) : next_ns;
    int64_t wait_ns = MIN(MAX(next_ns - now_ns, 0), 3600 * REGUL_SECOND);
    return (struct timespec){wait_ns / REGUL_SECOND, wait_ns % REGUL_SECOND};
}

static bool read_launch(void)
{
    struct stat status;
    if (fstat(REGUL_SUPERVISOR_LAUNCH_FD, &status) < 0)
        return false;
    void *frame = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, REGUL_SUPERVISOR_LAUNCH_FD, 0);
    return frame != MAP_FAILED && regul_decode(frame, status.st_size, &regul_job_start_layout, &launch) == 0;
}

int supervisor_main(void)
{
    sigset_t all;
    sigfillset(&all);
    int signal_fd = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signal_fd < 0 || !read_launch() || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        regul_message("cannot supervise a job: only regul itself can use --keep.");
        return 125;
    }
    prctl(PR_SET_NAME, "regul-keeper");
    record.cgroup = "";
    if (launch.dies_with && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != launch.dies_with))
        end_job(&record.cancelled);
    int64_t open_files = process_raise_file_limit();
    launch.open_files = launch.open_files ? launch.open_files : open_files;
    /* The child of a real-time process starts with a nice value of 0, so it is always set. */
    launch.nice = MAX(launch.nice, getpriority(PRIO_PROCESS, 0));
    sched_getaffinity(0, sizeof all_cpus, &all_cpus);

    for (;;) {
        process_keep_low_latency();
        struct timespec wait = run_timers();
        struct pollfd sources[] = {{signal_fd, POLLIN, 0},
                                   {daemon_fd, POLLIN, 0},
                                   {launch.id ? REGUL_SUPERVISOR_LISTENER_FD : -1, POLLIN, 0}};
        ppoll(sources, REGUL_COUNT(sources), &wait, NULL);
        if (sources[0].revents)
            read_signals(signal_fd);
        else if (sources[1].revents)
            read_order();
        else if (sources[2].revents)
            accept_daemon();
    }
}
