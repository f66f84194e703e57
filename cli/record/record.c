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

#include "cli/record/options.h"
#include "cli/shared/child.h"
#include "cli/shared/commands.h"
#include "lab/recording.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/output/summary.h"

/* Used when the user names no event. Those that cannot be counted here are left out. */
static const char *const default_events[] = {
    "task-clock", "page-faults", "context-switches", "cycles", "instructions", "cache-misses", LAB_TSC};

struct recorder {
    struct record_options options;
    char subject[LAB_SUBJECT_SIZE];
    struct lab_meter meters[RECORD_MAX_EVENTS];
    int meter_count;
    struct lab_group group;
    struct lab_recording recording;
    int process_fd, signal_fd; /* recording ends when either becomes readable; -1 if unused */
    int64_t began_ns, read_ns;
    bool timed_out;
};

static bool open_meters(struct recorder *recorder, char problem[static LAB_PROBLEM_SIZE])
{
    struct record_options *options = &recorder->options;
    options->target.group = &recorder->group;
    for (; recorder->meter_count < options->event_count; recorder->meter_count++) {
        struct lab_meter *meter = &recorder->meters[recorder->meter_count];
        if (!lab_meter_open(meter, &options->events[recorder->meter_count], options->target, problem))
            return false;
        for (const struct lab_meter *earlier = recorder->meters; earlier < meter; earlier++)
            if (strcmp(earlier->event.name, meter->event.name) == 0)
                return lab_fail(problem,
                                "two events both mean %s, since kernel.perf_event_paranoid leaves you only "
                                "user mode. Drop one.",
                                meter->event.name);
    }
    for (size_t i = 0; i < REGUL_COUNT(default_events) && options->event_count == 0; i++) {
        struct lab_event event;
        if (lab_event_parse(&event, default_events[i], problem) == 0 &&
            lab_meter_open(&recorder->meters[recorder->meter_count], &event, options->target, problem))
            recorder->meter_count++;
        else if (i == 0) /* without task-clock, nothing can be counted */
            return false;
    }
    return true;
}

static bool find_subject(struct recorder *recorder, char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_target target = recorder->options.target;
    if (target.kind != LAB_PROCESS) {
        snprintf(recorder->subject, sizeof recorder->subject, "%s",
                 target.kind == LAB_MACHINE ? "machine" : basename(recorder->options.words[0]));
        return true;
    }
    recorder->process_fd = (int)syscall(SYS_pidfd_open, target.pid, 0);
    if (recorder->process_fd < 0)
        return lab_fail(problem, "cannot watch process %d: %s.", target.pid,
                        errno == EINVAL || errno == ENOENT ? "that is a thread's number" : strerror(errno));
    char path[32], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", target.pid);
    ssize_t length = regul_read_file(path, name, sizeof name);
    snprintf(recorder->subject, sizeof recorder->subject, "%.*s (%d)", (int)MAX(length - 1, 0), name,
             target.pid);
    return true;
}

/* Drops what was counted while the other meters were being opened. */
static void zero_meters(struct recorder *recorder)
{
    recorder->began_ns = recorder->read_ns = regul_now_ns();
    for (int i = 0; i < recorder->meter_count; i++)
        lab_meter_read(&recorder->meters[i]);
}

static void read_meters(struct recorder *recorder)
{
    struct lab_count counts[RECORD_MAX_EVENTS];
    int count = recorder->meter_count;
    int64_t now_ns = regul_now_ns();
    lab_group_read(&recorder->group);
    for (int i = 0; i < count; i++) /* before any is written, so that they are read close together */
        counts[i] = lab_meter_read(&recorder->meters[i]);
    for (int i = 0; i < count; i++) {
        const struct lab_event *event = &recorder->meters[i].event;
        lab_recording_add(&recorder->recording,
                          &(struct lab_sample){recorder->subject, event->name, event->unit, recorder->read_ns,
                                               now_ns, counts[i]});
    }
    recorder->read_ns = now_ns;
}

/* Reads at multiples of the interval from the start. After a delay, one reading covers those that were
 * missed. */
static void *sample_until_end(void *argument)
{
    struct recorder *recorder = argument;
    int64_t interval_ns = recorder->options.interval_ns, duration_ns = recorder->options.duration_ns;
    int64_t end_ns = duration_ns ? recorder->began_ns + duration_ns : INT64_MAX;
    struct pollfd ends[] = {{recorder->process_fd, POLLIN, 0}, {recorder->signal_fd, POLLIN, 0}};
    lab_recording_begin(&recorder->recording, recorder->began_ns);
    for (bool ended = false; !ended && !recorder->timed_out;) {
        int64_t due_ns =
            recorder->read_ns + interval_ns - (recorder->read_ns - recorder->began_ns) % interval_ns;
        int64_t left_ns = MIN(due_ns, end_ns) - regul_now_ns();
        struct timespec left = {MAX(left_ns, 0) / REGUL_SECOND, MAX(left_ns, 0) % REGUL_SECOND};
        ended = ppoll(ends, REGUL_COUNT(ends), &left, NULL) > 0;
        read_meters(recorder);
        recorder->timed_out = !ended && recorder->read_ns >= end_ns;
    }
    if (recorder->timed_out && recorder->options.words)
        syscall(SYS_pidfd_send_signal, recorder->process_fd, SIGTERM, NULL, 0);
    return NULL;
}

/* Returns 0, or regul's exit status after a message. */
static int watch_command(struct recorder *recorder, struct child *child)
{
    zero_meters(recorder);
    int failure = child_start(child, recorder->options.words);
    if (failure)
        return failure;
    pthread_t thread = 0;
    recorder->process_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    int error = recorder->process_fd < 0 ? errno : pthread_create(&thread, NULL, sample_until_end, recorder);
    if (error)
        regul_message("cannot watch the command, which keeps running: %s.", strerror(error));
    child_wait(child, recorder->options.words);
    if (!error)
        pthread_join(thread, NULL);
    child_release_signals(child);
    if (recorder->timed_out && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGTERM)
        child->status = 0;
    return error ? EXIT_REGUL_FAILED : 0;
}

static void watch_until_interrupted(struct recorder *recorder)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < REGUL_COUNT(interrupts); i++) {
        struct sigaction action; /* under nohup, a hang-up must stay ignored */
        if (interrupts[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaddset(&signals, interrupts[i]);
    }
    if ((recorder->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    zero_meters(recorder);
    if (!recorder->options.duration_ns)
        regul_message("recording %s. Ctrl-C stops it.", recorder->subject);
    sample_until_end(recorder);
}

static void print_notes(const struct recorder *recorder)
{
    bool narrowed = false;
    for (const struct lab_meter *meter = recorder->meters; meter < recorder->meters + recorder->meter_count;
         meter++) {
        const struct lab_event *event = &meter->event;
        narrowed |= meter->narrowed;
        if (event->clock && event->mode_chosen && !strstr(event->name, ":uk"))
            regul_summary_say(stderr, "%s is a clock, and runs in both modes.", event->name);
        else if (event->unit == LAB_NANOSECONDS && recorder->options.target.kind == LAB_MACHINE)
            regul_summary_say(stderr, "for the machine, %s includes idle time.", event->name);
    }
    if (narrowed)
        regul_summary_say(stderr, "events shown with :u leave out kernel mode. Counting it needs "
                                  "kernel.perf_event_paranoid at 1 or less, or CAP_PERFMON.");
}

static bool finish_recording(struct recorder *recorder)
{
    char problem[LAB_PROBLEM_SIZE];
    struct lab_recording *recording = &recorder->recording;
    regul_message("recorded %s for %.3f s.", recorder->subject,
                  (double)(recorder->read_ns - recorder->began_ns) / REGUL_SECOND);
    lab_recording_print_totals(recording, stderr);
    print_notes(recorder);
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
    static struct recorder recorder = {.process_fd = -1, .signal_fd = -1};
    struct child child;
    char problem[LAB_PROBLEM_SIZE];
    child_prepare(&child);
    if (!record_options_read(&recorder.options, argc, argv))
        return EXIT_REGUL_FAILED;
    if (!find_subject(&recorder, problem) || !open_meters(&recorder, problem) ||
        !lab_recording_open(&recorder.recording, recorder.options.out, problem)) {
        regul_message("%s", problem);
        return EXIT_REGUL_FAILED;
    }
    int failure = 0;
    if (recorder.options.words)
        failure = watch_command(&recorder, &child);
    else
        watch_until_interrupted(&recorder);
    if (failure) {
        lab_recording_cancel(&recorder.recording);
        return failure;
    }
    return !finish_recording(&recorder) && child.status == 0 ? EXIT_REGUL_FAILED
                                                             : child_exit_status(child.status);
}
