/* regul record: reads counters at intervals, for a command, a process or the machine. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record/record_options.h"
#include "cli/shared/child.h"
#include "cli/shared/commands.h"
#include "lab/recording.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/output/summary.h"

/* Those that can be counted are, when no event is named. */
static const char *const usual_events[] = {
    "task-clock", "page-faults", "context-switches", "cycles", "instructions", "cache-misses", LAB_TSC};

struct watch {
    struct record_options options;
    char subject[LAB_SUBJECT_SIZE];
    struct lab_meter meters[RECORD_MAX_EVENTS];
    int meter_count;
    struct lab_group group;
    struct lab_recording recording;
    int process_fd, signal_fd; /* either ends the watch when it can be read; -1 if there is none */
    int64_t began_ns, read_ns;
    bool timed_out;
};

static bool open_meters(struct watch *watch, char problem[static LAB_PROBLEM_SIZE])
{
    struct record_options *options = &watch->options;
    options->target.group = &watch->group;
    for (; watch->meter_count < options->event_count; watch->meter_count++) {
        struct lab_meter *meter = &watch->meters[watch->meter_count];
        if (!lab_meter_open(meter, &options->events[watch->meter_count], options->target, problem))
            return false;
        for (const struct lab_meter *earlier = watch->meters; earlier < meter; earlier++)
            if (strcmp(earlier->event.name, meter->event.name) == 0)
                return lab_fail(problem,
                                "two events both mean %s, since kernel.perf_event_paranoid leaves you only "
                                "user mode. Drop one.",
                                meter->event.name);
    }
    for (size_t i = 0; i < REGUL_COUNT(usual_events) && options->event_count == 0; i++) {
        struct lab_event event;
        if (lab_event_parse(&event, usual_events[i], problem) == 0 &&
            lab_meter_open(&watch->meters[watch->meter_count], &event, options->target, problem))
            watch->meter_count++;
        else if (i == 0) /* then nothing can be counted */
            return false;
    }
    return true;
}

static bool find_subject(struct watch *watch, char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_target target = watch->options.target;
    if (target.kind != LAB_PROCESS) {
        snprintf(watch->subject, sizeof watch->subject, "%s",
                 target.kind == LAB_MACHINE ? "machine" : basename(watch->options.words[0]));
        return true;
    }
    watch->process_fd = (int)syscall(SYS_pidfd_open, target.pid, 0);
    if (watch->process_fd < 0)
        return lab_fail(problem, "cannot watch process %d: %s.", target.pid,
                        errno == EINVAL || errno == ENOENT ? "that is a thread's number" : strerror(errno));
    char path[32], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", target.pid);
    ssize_t length = regul_read_file(path, name, sizeof name);
    snprintf(watch->subject, sizeof watch->subject, "%.*s (%d)", (int)MAX(length - 1, 0), name, target.pid);
    return true;
}

/* Drops what was counted while the other meters were being opened. */
static void zero_meters(struct watch *watch)
{
    watch->began_ns = watch->read_ns = regul_now_ns();
    for (int i = 0; i < watch->meter_count; i++)
        lab_meter_read(&watch->meters[i]);
}

static void read_meters(struct watch *watch)
{
    struct lab_count counts[RECORD_MAX_EVENTS];
    int count = watch->meter_count;
    int64_t now_ns = regul_now_ns();
    lab_group_read(&watch->group);
    for (int i = 0; i < count; i++) /* before any is written, so that they are read close together */
        counts[i] = lab_meter_read(&watch->meters[i]);
    for (int i = 0; i < count; i++) {
        const struct lab_event *event = &watch->meters[i].event;
        lab_recording_add(&watch->recording, &(struct lab_sample){watch->subject, event->name, event->unit,
                                                                  watch->read_ns, now_ns, counts[i]});
    }
    watch->read_ns = now_ns;
}

/* Readings keep to a grid from the start. After a delay, one reading covers those that were missed. */
static void *keep_watch(void *argument)
{
    struct watch *watch = argument;
    int64_t interval_ns = watch->options.interval_ns, duration_ns = watch->options.duration_ns;
    int64_t end_ns = duration_ns ? watch->began_ns + duration_ns : INT64_MAX;
    struct pollfd ends[] = {{watch->process_fd, POLLIN, 0}, {watch->signal_fd, POLLIN, 0}};
    lab_recording_begin(&watch->recording, watch->began_ns);
    for (bool ended = false; !ended && !watch->timed_out;) {
        int64_t due_ns = watch->read_ns + interval_ns - (watch->read_ns - watch->began_ns) % interval_ns;
        int64_t left_ns = MIN(due_ns, end_ns) - regul_now_ns();
        struct timespec left = {MAX(left_ns, 0) / REGUL_SECOND, MAX(left_ns, 0) % REGUL_SECOND};
        ended = ppoll(ends, REGUL_COUNT(ends), &left, NULL) > 0;
        read_meters(watch);
        watch->timed_out = !ended && watch->read_ns >= end_ns;
    }
    if (watch->timed_out && watch->options.words)
        syscall(SYS_pidfd_send_signal, watch->process_fd, SIGTERM, NULL, 0);
    return NULL;
}

/* Returns 0, or regul's exit status after a message. */
static int watch_command(struct watch *watch, struct child *child)
{
    zero_meters(watch);
    int failure = child_start(child, watch->options.words);
    if (failure)
        return failure;
    pthread_t thread = 0;
    watch->process_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    int error = watch->process_fd < 0 ? errno : pthread_create(&thread, NULL, keep_watch, watch);
    if (error)
        regul_message("cannot watch the command, which runs on: %s.", strerror(error));
    child_wait(child, watch->options.words);
    if (!error)
        pthread_join(thread, NULL);
    child_release_signals(child);
    if (watch->timed_out && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGTERM)
        child->status = 0;
    return error ? EXIT_REGUL_FAILED : 0;
}

static void watch_until_told(struct watch *watch)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < REGUL_COUNT(endings); i++) {
        struct sigaction action; /* under nohup, a hang-up must stay ignored */
        if (endings[i] != SIGHUP || (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaddset(&signals, endings[i]);
    }
    if ((watch->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    zero_meters(watch);
    if (!watch->options.duration_ns)
        regul_message("recording %s. Ctrl-C stops it.", watch->subject);
    keep_watch(watch);
}

static void print_notes(const struct watch *watch)
{
    bool narrowed = false;
    for (const struct lab_meter *meter = watch->meters; meter < watch->meters + watch->meter_count; meter++) {
        const struct lab_event *event = &meter->event;
        narrowed |= meter->narrowed;
        if (event->clock && event->mode_chosen && !strstr(event->name, ":uk"))
            regul_summary_say(stderr, "%s is a clock, and runs in both modes.", event->name);
        else if (event->unit == LAB_NANOSECONDS && watch->options.target.kind == LAB_MACHINE)
            regul_summary_say(stderr, "for the machine, %s includes idle time.", event->name);
    }
    if (narrowed)
        regul_summary_say(stderr, "events that gained :u leave out kernel mode, which needs "
                                  "kernel.perf_event_paranoid at 1 or less, or CAP_PERFMON.");
}

static bool sum_up(struct watch *watch)
{
    char problem[LAB_PROBLEM_SIZE];
    struct lab_recording *recording = &watch->recording;
    regul_message("recorded %s for %.3f s.", watch->subject,
                  (double)(watch->read_ns - watch->began_ns) / REGUL_SECOND);
    lab_recording_print_totals(recording, stderr);
    print_notes(watch);
    if (!lab_recording_end(recording, problem)) {
        regul_message("%s", problem);
        return false;
    }
    regul_message("series in %s", recording->csv_path);
    regul_message("plots in %s", recording->html_path);
    return true;
}

COMMAND(record, "count events over time, with totals and plots")
{
    static struct watch watch = {.process_fd = -1, .signal_fd = -1};
    struct child child;
    char problem[LAB_PROBLEM_SIZE];
    child_prepare(&child);
    if (!record_options_read(&watch.options, argc, argv))
        return EXIT_REGUL_FAILED;
    if (!find_subject(&watch, problem) || !open_meters(&watch, problem) ||
        !lab_recording_open(&watch.recording, watch.options.out, problem)) {
        regul_message("%s", problem);
        return EXIT_REGUL_FAILED;
    }
    int failure = 0;
    if (watch.options.words)
        failure = watch_command(&watch, &child);
    else
        watch_until_told(&watch);
    if (failure) {
        lab_recording_cancel(&watch.recording);
        return failure;
    }
    return !sum_up(&watch) && child.status == 0 ? EXIT_REGUL_FAILED : child_imitate(child.status);
}
