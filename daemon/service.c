#include "daemon/service.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon/clients.h"
#include "daemon/dispatch.h"
#include "daemon/listeners.h"
#include "daemon/log_writer.h"
#include "daemon/metrics.h"
#include "daemon/queue/db.h"
#include "daemon/queue/history.h"
#include "daemon/queue/salvage.h"
#include "daemon/queue/store.h"
#include "daemon/readiness.h"
#include "daemon/sched/config.h"
#include "daemon/sched/scheduler.h"
#include "daemon/sched/state.h"
#include "daemon/submitters.h"
#include "daemon/supervisor/process.h"
#include "daemon/usage.h"
#include "libregul/base/message.h"

#define MAX_CLEANUP_INTERVAL_NS (600 * REGUL_SECOND)
#define SAVE_INTERVAL_NS (10 * REGUL_SECOND)

#define EXIT_RESTART 1 /* systemd starts the daemon again after any other failure than EXIT_FAILED */

enum {
    POLL_SIGNALS,
    POLL_WAKE,
    POLL_LISTENERS,
    POLL_CLIENTS = POLL_LISTENERS + 2,
};

static struct listeners listeners;
static int stop_fd; /* an eventfd that ends the scheduler thread */
static int64_t metrics_due_ns, cleanup_due_ns, save_due_ns, accept_again_ns;
static int exit_status;

/* Returns the number of warnings. After an error it changes nothing, and returns -1. */
static int configure(const struct service_options *options)
{
    struct config fresh;
    char error[1024];
    if (!config_read(&fresh, options->config_file, options->config_required, options->system, error,
                     sizeof error)) {
        regul_message("%s", error);
        return -1;
    }
    fresh.dry_run = fresh.dry_run || options->dry_run;
    if (*config.metrics_file && strcmp(config.metrics_file, fresh.metrics_file) != 0)
        unlink(config.metrics_file);
    config_set(&fresh);
    return config_review(options->config_file);
}

int service_check(const struct service_options *options)
{
    int warnings = configure(options);
    if (warnings < 0)
        return EXIT_FAILED;
    if (access(options->config_file, F_OK) < 0)
        regul_message("there is no %s, so the defaults apply", options->config_file);
    else
        regul_message("%s %s", options->config_file,
                      warnings ? "can be used, but see the warnings" : "is valid");
    return 0;
}

int service_recover(const struct service_options *options, const char *backup)
{
    if (configure(options) < 0 || !listeners_enter_folders(options->system))
        return EXIT_FAILED;
    submitters_open();
    return salvage_queue(backup, store_whole_queue(options->system)) ? 0 : EXIT_FAILED;
}

static int watch_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGCHLD, SIG_IGN); /* a supervisor's exit is noticed on its socket */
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
    if (configure(options) >= 0)
        regul_message("reloaded %s", options->config_file);
    else
        regul_message("the old settings stay in force");
    metrics_due_ns = cleanup_due_ns = 0;
    state_wake(SCHEDULER_THREAD);
    return true;
}

static void write_metrics(void)
{
    static int last_error;
    int error = *config.metrics_file ? metrics_write(config.metrics_file) : 0;
    if (error && error != last_error)
        regul_message("cannot write %s: %s. Set another metrics-file.", config.metrics_file,
                      strerror(-error));
    last_error = error;
}

/* Returns whether more expired jobs may remain. */
static bool clean_up(void)
{
    dispatch_remove_leftovers();
    db_begin(false);
    history_delete_old();
    int deleted = store_delete_ended(EVERYBODY, regul_clock_ns(CLOCK_REALTIME) - config.keep_ns);
    return !db_commit() && deleted;
}

/* Returns the time until the next one is due. */
static int64_t run_timers(void)
{
    int64_t now_ns = regul_now_ns();
    if (now_ns >= metrics_due_ns) {
        write_metrics();
        metrics_due_ns = now_ns + config.metrics_interval_ns;
    }
    if (now_ns >= cleanup_due_ns && !clean_up())
        cleanup_due_ns = now_ns + MIN(config.keep_ns, MAX_CLEANUP_INTERVAL_NS);
    if (now_ns >= save_due_ns) {
        db_keep_in_place();
        usage_save();
        save_due_ns = now_ns + SAVE_INTERVAL_NS;
    }
    int64_t next_ns = MIN(MIN(metrics_due_ns, cleanup_due_ns), save_due_ns);
    return (accept_again_ns > now_ns ? MIN(next_ns, accept_again_ns) : next_ns) - now_ns;
}

static bool serve_once(int signal_fd, const struct service_options *options)
{
    static struct pollfd polled[POLL_CLIENTS + MAX_CLIENTS];
    bool changed = false;
    int64_t dispatch_ns = dispatch_step(&changed), timers_ns = run_timers(),
            wait_ns = MIN(dispatch_ns, timers_ns);
    if (changed)
        clients_wake_waiting();
    polled[POLL_SIGNALS] = (struct pollfd){.fd = signal_fd, .events = POLLIN};
    polled[POLL_WAKE] = (struct pollfd){.fd = state_wake_fds[MAIN_THREAD], .events = POLLIN};
    for (int i = 0; i < 2; i++)
        polled[POLL_LISTENERS + i] = (struct pollfd){
            .fd = regul_now_ns() < accept_again_ns ? -1 : listeners.queue_fds[i], .events = POLLIN};
    int count = POLL_CLIENTS + clients_prepare(polled + POLL_CLIENTS, &wait_ns);
    poll(polled, count, wait_ns > 0 ? (int)(wait_ns / REGUL_MS) + 1 : 0);

    if (listeners_lost_state_folder()) {
        regul_message("the state folder has been deleted or moved. The next daemon begins a new queue");
        exit_status = EXIT_RESTART;
        return false;
    }
    eventfd_t wakes;
    if (polled[POLL_WAKE].revents)
        eventfd_read(state_wake_fds[MAIN_THREAD], &wakes);
    clients_serve(polled + POLL_CLIENTS);
    for (int i = POLL_LISTENERS; i < POLL_CLIENTS; i++)
        if (polled[i].revents && !clients_accept(polled[i].fd))
            accept_again_ns = regul_now_ns() + TICK_NS;
    return !polled[POLL_SIGNALS].revents || read_signal(signal_fd, options);
}

static void *run_scheduler(void *unused)
{
    scheduler_run(listeners.program_fd, stop_fd);
    return unused;
}

static bool fail_to_start(int error)
{
    regul_message("cannot start: %s.", strerror(error));
    return false;
}

static bool start(const struct service_options *options, pthread_t *scheduler)
{
    int64_t open_files = process_raise_file_limit();
    stop_fd = eventfd(0, EFD_CLOEXEC);
    int error = stop_fd < 0 ? errno : -state_open();
    if (error)
        return fail_to_start(error);
    if (configure(options) < 0 || !listeners_enter_folders(options->system))
        return false;
    submitters_open();
    if (!listeners_open(&listeners, options->system))
        return false;
    if ((error = pthread_create(scheduler, NULL, run_scheduler, NULL)))
        return fail_to_start(error);
    dispatch_open(open_files);
    regul_message("sharing %d cores%s", config_cores(), config.dry_run ? " in a dry run" : "");
    readiness_announce();
    return true;
}

static void stop(pthread_t scheduler)
{
    eventfd_write(stop_fd, 1);
    pthread_join(scheduler, NULL);
    usage_save();
    if (*config.metrics_file)
        unlink(config.metrics_file);
    listeners_close();
    regul_message("ending. Started jobs run on%s", exit_status ? "" : ", and the next daemon adopts them");
}

int service_run(const struct service_options *options)
{
    mallopt(M_MMAP_THRESHOLD, 256 << 10); /* so that a large request's memory goes back to the system */
    int signal_fd = watch_signals();
    int error = signal_fd < 0 ? errno : -log_writer_start();
    pthread_t scheduler;
    bool started = error ? fail_to_start(error) : start(options, &scheduler);
    while (started && serve_once(signal_fd, options))
        continue;
    if (started)
        stop(scheduler);
    log_writer_stop();
    return started ? exit_status : EXIT_FAILED;
}
