#include "daemon/service.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon/clients.h"
#include "daemon/listeners.h"
#include "daemon/metrics.h"
#include "daemon/queue/db.h"
#include "daemon/queue/store.h"
#include "daemon/runner.h"
#include "daemon/sched/scheduler.h"
#include "daemon/sched/state.h"
#include "daemon/supervisor/process.h"
#include "libregul/base/message.h"

#define LONGEST_TIDY_NS (600 * REGUL_SECOND)

enum {
    POLL_SIGNALS,
    POLL_WAKE,
    POLL_LISTENERS,
    POLL_CLIENTS = POLL_LISTENERS + 2,
};

static struct listeners listeners;
static int64_t metrics_due_ns, tidy_due_ns, deaf_until_ns;

/* Only this thread writes the configuration, so it may read it without the lock. */
bool service_configure(const struct service_options *options)
{
    struct config config;
    char error[1024];
    if (!config_read(&config, options->config_file, options->config_required, options->system, error,
                     sizeof error)) {
        regul_message("%s", error);
        return false;
    }
    config.dry_run = config.dry_run || options->dry_run;
    if (*board.config.metrics_file && strcmp(board.config.metrics_file, config.metrics_file) != 0)
        unlink(board.config.metrics_file);
    board_lock();
    board.config = config;
    board_unlock();
    return true;
}

static int watch_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_IGN); /* a keeper's end shows on its socket */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Returns false if the daemon is to end. */
static bool read_signal(int fd, const struct service_options *options)
{
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) <= 0)
        return true;
    if (signal.ssi_signo != SIGHUP)
        return false;
    if (service_configure(options))
        regul_message("reloaded %s", options->config_file);
    else
        regul_message("the old settings stay in force");
    metrics_due_ns = tidy_due_ns = 0;
    board_wake(board.scheduler_wake_fd);
    return true;
}

static void write_metrics(void)
{
    static int last_error;
    int error = *board.config.metrics_file ? metrics_write(board.config.metrics_file) : 0;
    if (error && error != last_error)
        regul_message("cannot write %s: %s. Set another metrics-file.", board.config.metrics_file,
                      strerror(-error));
    last_error = error;
}

/* Returns whether there is more to do. */
static bool tidy(void)
{
    runner_sweep();
    db_begin(false);
    int forgotten = store_forget(EVERYBODY, regul_clock_ns(CLOCK_REALTIME) - board.config.keep_ns);
    return !db_commit() && forgotten;
}

/* Returns the time until the next chore. */
static int64_t do_chores(void)
{
    int64_t now_ns = regul_now_ns();
    if (now_ns >= metrics_due_ns) {
        write_metrics();
        metrics_due_ns = now_ns + board.config.metrics_interval_ns;
    }
    if (now_ns >= tidy_due_ns && !tidy())
        tidy_due_ns = now_ns + MIN(board.config.keep_ns, LONGEST_TIDY_NS);
    int64_t next_ns = MIN(metrics_due_ns, tidy_due_ns);
    return (deaf_until_ns > now_ns ? MIN(next_ns, deaf_until_ns) : next_ns) - now_ns;
}

static bool serve_once(int signal_fd, const struct service_options *options)
{
    static struct pollfd polled[POLL_CLIENTS + MAX_CLIENTS];
    bool changed = false;
    int64_t runner_ns = runner_step(&changed), chores_ns = do_chores(), wait_ns = MIN(runner_ns, chores_ns);
    if (changed)
        clients_note_change();
    polled[POLL_SIGNALS] = (struct pollfd){.fd = signal_fd, .events = POLLIN};
    polled[POLL_WAKE] = (struct pollfd){.fd = board.queue_wake_fd, .events = POLLIN};
    for (int i = 0; i < 2; i++)
        polled[POLL_LISTENERS + i] = (struct pollfd){
            .fd = regul_now_ns() < deaf_until_ns ? -1 : listeners.queue_fds[i], .events = POLLIN};
    int count = POLL_CLIENTS + clients_prepare(polled + POLL_CLIENTS, &wait_ns);
    poll(polled, count, wait_ns > 0 ? (int)(wait_ns / REGUL_MS) + 1 : 0);

    eventfd_t wakes;
    if (polled[POLL_WAKE].revents)
        eventfd_read(board.queue_wake_fd, &wakes);
    clients_serve(polled + POLL_CLIENTS);
    for (int i = POLL_LISTENERS; i < POLL_CLIENTS; i++)
        if (polled[i].revents && !clients_accept(polled[i].fd))
            deaf_until_ns = regul_now_ns() + TICK_NS;
    return !polled[POLL_SIGNALS].revents || read_signal(signal_fd, options);
}

static void *run_scheduler(void *unused)
{
    scheduler_run(listeners.program_fd, -1);
    return unused;
}

int service_run(const struct service_options *options)
{
    mallopt(M_MMAP_THRESHOLD, 256 << 10); /* so that a large request's memory goes back to the system */
    int signal_fd = watch_signals();
    int64_t open_files = process_allow_many_files();
    board.system = options->system;
    int error = signal_fd < 0 ? errno : -board_open();
    if (!error && (!service_configure(options) || !listeners_open(&listeners, options->system)))
        return 125;
    pthread_t scheduler;
    if (error || (error = pthread_create(&scheduler, NULL, run_scheduler, NULL))) {
        regul_message("cannot start: %s.", strerror(error));
        return 125;
    }
    runner_open(open_files);
    regul_message("sharing %d cores%s", board_cores(), board.config.dry_run ? " in a dry run" : "");
    while (serve_once(signal_fd, options))
        continue;

    board_lock();
    board.quitting = true;
    board_unlock();
    board_wake(board.scheduler_wake_fd);
    pthread_join(scheduler, NULL);
    if (*board.config.metrics_file)
        unlink(board.config.metrics_file);
    listeners_close(options->system);
    regul_message("ending. Started jobs run on, and the next daemon adopts them");
    return 0;
}
