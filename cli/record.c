/* regul record: reads counters at intervals, for a command, a process or the machine. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/child.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "lab/meter.h"
#include "lab/recording.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"
#include "libregul/sys/pid.h"
#include "report/output/summary.h"

#define RECORD_MAX_EVENTS LAB_MAX_MEMBERS
#define HOUR_NS (3600 * REGUL_SECOND)
#define END_CHECK_NS (10 * REGUL_MS)

static const char help[] =
    "Usage: regul record [OPTION]... -- COMMAND [ARGUMENT]...\n"
    "   or: regul record [OPTION]... --pid PID\n"
    "   or: regul record [OPTION]... --machine\n"
    "Count events. Print their totals, and write a CSV series and plots.\n\n"
    "  -e, --event EVENT,...   what to count, from 'regul events'; may be repeated\n"
    "  -p, --pid PID           watch a running process and its descendants\n"
    "  -a, --machine           watch every CPU\n"
    "  --interval TIME         time between readings, at least 1ms (100ms)\n"
    "  --duration TIME         stop after this long. A command then gets SIGTERM\n"
    "  -o, --out FILE          write FILE.csv and FILE.html instead of new files here\n\n"
    "EVENT:u counts user mode, EVENT:k kernel mode, and EVENT:uk both. A native\n"
    "EVENT:duration counts the cycles in which it is active, and EVENT:occurrences\n"
    "the times that it begins. The event tsc is the time-stamp counter.";

struct record_options {
    struct lab_target target;
    char **words; /* the command and its arguments, or NULL */
    int64_t interval_ns;
    int64_t duration_ns; /* 0 for no limit */
    const char *out;
    int event_count;
    struct lab_event events[RECORD_MAX_EVENTS];
};

static void add_event(struct record_options *options, const char *name)
{
    char problem[LAB_PROBLEM_SIZE];
    for (int i = 0; i < options->event_count; i++)
        if (strcasecmp(options->events[i].name, name) == 0)
            return;
    if (options->event_count == RECORD_MAX_EVENTS)
        DIE("a recording takes at most %d events.", RECORD_MAX_EVENTS);
    if (!lab_event_find(&options->events[options->event_count++], name, problem))
        DIE("%s", problem);
}

static void add_events(struct record_options *options, const char *list)
{
    const char *separators = ", \t\r\n", *at = list + strspn(list, separators);
    if (!*at)
        DIE("--event needs a name. 'regul events' lists them.");
    while (*at) {
        char name[REGUL_EVENT_NAME_SIZE] = "";
        size_t length = strcspn(at, separators);
        add_event(options, memcpy(name, at, MIN(length, sizeof name - 1)));
        at += length + strspn(at + length, separators);
    }
}

static void read_option(struct record_options *options, int letter)
{
    int64_t pid;
    if (letter == 'e')
        add_events(options, optarg);
    else if (letter == 'i')
        options->interval_ns = options_duration_ns("interval", REGUL_MS, HOUR_NS, "a time from 1ms to 1h");
    else if (letter == 'd')
        options->duration_ns =
            options_duration_ns("duration", REGUL_MS, HOUR_NS * 24 * 1000, "a time from 1ms to 1000 days");
    else if (letter == 'o')
        options->out = optarg;
    else if (letter == 'a')
        options->target.kind = LAB_MACHINE;
    else if (regul_parse_whole(optarg, 1, INT_MAX, &pid))
        options->target = (struct lab_target){.kind = LAB_PROCESS, .pid = (pid_t)pid};
    else
        options_reject("pid", optarg, "the number of one process");
}

static void read_options(struct record_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"event", 1, 0, 'e'},    {"pid", 1, 0, 'p'}, {"machine", 0, 0, 'a'}, {"interval", 1, 0, 'i'},
        {"duration", 1, 0, 'd'}, {"out", 1, 0, 'o'}, {"help", 0, 0, 'h'},    {0}};
    *options = (struct record_options){.interval_ns = 100 * REGUL_MS};
    int targets = 0;
    for (int letter; (letter = options_next(argc, argv, "+e:p:ao:h", known, help));) {
        read_option(options, letter);
        targets += letter == 'p' || letter == 'a';
    }
    options->words = optind < argc ? argv + optind : NULL;
    /* With --machine, a command is not a second target: it only sets how long to record. */
    targets += options->words && options->target.kind != LAB_MACHINE;
    if (targets != 1)
        DIE("name one thing to watch: -- COMMAND, --pid PID or --machine. See 'regul record --help'.");
}

/* Used when the user names no event. Those that cannot be counted here are left out. */
static const char *const default_events[] = {
    "task-clock", "page-faults", "context-switches", "cycles", "instructions", "cache-misses", LAB_TSC};

struct watch {
    struct record_options options;
    char subject[LAB_SUBJECT_SIZE];
    struct lab_meter meters[RECORD_MAX_EVENTS];
    int meter_count;
    struct lab_group group;
    struct lab_recording recording;
    int process_fd, stop_fd; /* recording ends when either becomes readable; -1 if unused */
    int folder_fd;           /* the process's /proc folder if the kernel gives no pidfd, or -1 */
    pid_t pid;
    int64_t began_ns, read_ns;
    bool timed_out;
};

static void open_meters(struct watch *watch)
{
    char problem[LAB_PROBLEM_SIZE];
    struct record_options *options = &watch->options;
    options->target.group = &watch->group;
    for (; watch->meter_count < options->event_count; watch->meter_count++) {
        struct lab_meter *meter = &watch->meters[watch->meter_count];
        if (!lab_meter_open(meter, &options->events[watch->meter_count], options->target, problem))
            DIE("%s", problem);
        for (const struct lab_meter *earlier = watch->meters; earlier < meter; earlier++)
            if (strcmp(earlier->event.name, meter->event.name) == 0)
                DIE("two events both mean %s, since kernel.perf_event_paranoid leaves you only "
                    "user mode. Drop one.",
                    meter->event.name);
    }
    for (size_t i = 0; i < REGUL_COUNT(default_events) && options->event_count == 0; i++) {
        struct lab_event event;
        if (lab_event_parse(&event, default_events[i], problem) == 0 &&
            lab_meter_open(&watch->meters[watch->meter_count], &event, options->target, problem))
            watch->meter_count++;
        else if (i == 0) /* without task-clock, nothing can be counted */
            DIE("%s", problem);
    }
}

/* Returns 0 or an errno, which is EINVAL or ENOENT for a thread. pidfd_open came with Linux 5.3, and a
 * container's filter may refuse it. */
static int open_process(struct watch *watch, pid_t pid)
{
    watch->pid = pid;
    if ((watch->process_fd = (int)syscall(SYS_pidfd_open, pid, 0)) >= 0)
        return 0;
    if (errno != ENOSYS && errno != EPERM)
        return errno;
    if ((watch->folder_fd = regul_pid_open(pid)) < 0)
        return errno == ENOENT ? ESRCH : errno;
    return tgkill(pid, pid, 0) < 0 && errno == ESRCH ? EINVAL : 0;
}

static void find_subject(struct watch *watch)
{
    struct lab_target target = watch->options.target;
    if (target.kind != LAB_PROCESS) {
        snprintf(watch->subject, sizeof watch->subject, "%s",
                 target.kind == LAB_MACHINE ? "machine" : basename(watch->options.words[0]));
        return;
    }
    int error = open_process(watch, target.pid);
    if (error)
        DIE("cannot watch process %d: %s.", target.pid,
            error == EINVAL || error == ENOENT ? "that is a thread's number" : strerror(error));
    char path[32], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", target.pid);
    ssize_t length = regul_read_file(path, name, sizeof name);
    snprintf(watch->subject, sizeof watch->subject, "%.*s (%d)", (int)MAX(length - 1, 0), name, target.pid);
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

/* Waits until that time, and returns whether the recording has ended first. Nothing announces the end of a
 * process that is neither a child nor held by a pidfd, so such a process is checked at intervals. */
static bool ends_before(const struct watch *watch, int64_t until_ns)
{
    struct pollfd ends[] = {{watch->process_fd, POLLIN, 0}, {watch->stop_fd, POLLIN, 0}};
    bool must_check = watch->folder_fd >= 0 && !watch->options.words;
    do {
        int64_t left_ns = until_ns - regul_now_ns();
        left_ns = MAX(must_check ? MIN(left_ns, END_CHECK_NS) : left_ns, 0);
        struct timespec left = {left_ns / REGUL_SECOND, left_ns % REGUL_SECOND};
        if (ppoll(ends, REGUL_COUNT(ends), &left, NULL) > 0)
            return true;
        struct regul_pid_status status;
        if (must_check && (!regul_pid_read(watch->folder_fd, &status) || regul_pid_has_ended(&status)))
            return true;
    } while (regul_now_ns() < until_ns);
    return false;
}

/* Reads at multiples of the interval from the start. After a delay, one reading covers the missed ones. */
static void *sample_until_end(void *argument)
{
    struct watch *watch = argument;
    int64_t interval_ns = watch->options.interval_ns, duration_ns = watch->options.duration_ns;
    int64_t end_ns = duration_ns ? watch->began_ns + duration_ns : INT64_MAX;
    lab_recording_begin(&watch->recording, watch->began_ns);
    for (bool ended = false; !ended && !watch->timed_out;) {
        int64_t due_ns = watch->read_ns + interval_ns - (watch->read_ns - watch->began_ns) % interval_ns;
        ended = ends_before(watch, MIN(due_ns, end_ns));
        read_meters(watch);
        watch->timed_out = !ended && watch->read_ns >= end_ns;
    }
    if (watch->timed_out && watch->options.words)
        regul_pid_signal(watch->process_fd >= 0 ? watch->process_fd : watch->folder_fd, watch->pid, SIGTERM);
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
    int error = open_process(watch, child->pid);
    if (!error)
        error = (watch->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0
                    ? errno
                    : pthread_create(&thread, NULL, sample_until_end, watch);
    if (error)
        regul_message("cannot watch the command, which keeps running: %s.", strerror(error));
    child_wait(child, watch->options.words);
    if (!error) {
        eventfd_write(watch->stop_fd, 1);
        pthread_join(thread, NULL);
    }
    child_release_signals(child);
    if (watch->timed_out && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGTERM)
        child->status = 0;
    return error ? EXIT_REGUL_FAILED : 0;
}

static void watch_until_interrupted(struct watch *watch)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (child_is_interrupt(SIGHUP)) /* under nohup, a hang-up must stay ignored */
        sigaddset(&signals, SIGHUP);
    if ((watch->stop_fd = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    zero_meters(watch);
    if (!watch->options.duration_ns)
        regul_message("recording %s. Ctrl-C stops it.", watch->subject);
    sample_until_end(watch);
}

static void print_notes(const struct watch *watch)
{
    bool user_only = false;
    for (const struct lab_meter *meter = watch->meters; meter < watch->meters + watch->meter_count; meter++) {
        const struct lab_event *event = &meter->event;
        user_only |= meter->user_only;
        if (event->clock && event->mode_chosen && !strstr(event->name, ":uk"))
            regul_summary_say(stderr, "%s is a clock, and runs in both modes.", event->name);
        else if (event->unit == LAB_NANOSECONDS && watch->options.target.kind == LAB_MACHINE)
            regul_summary_say(stderr, "for the machine, %s includes idle time.", event->name);
    }
    if (user_only)
        regul_summary_say(stderr, "events shown with :u leave out kernel mode. Counting it needs "
                                  "kernel.perf_event_paranoid at 1 or less, or CAP_PERFMON.");
}

static bool finish_recording(struct watch *watch)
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
    static struct watch watch = {.process_fd = -1, .stop_fd = -1, .folder_fd = -1};
    struct child child;
    char problem[LAB_PROBLEM_SIZE];
    child_prepare(&child);
    read_options(&watch.options, argc, argv);
    find_subject(&watch);
    open_meters(&watch);
    if (!lab_recording_open(&watch.recording, watch.options.out, problem))
        DIE("%s", problem);
    int failure = 0;
    if (watch.options.words)
        failure = watch_command(&watch, &child);
    else
        watch_until_interrupted(&watch);
    if (failure) {
        lab_recording_cancel(&watch.recording);
        return failure;
    }
    return !finish_recording(&watch) && child.status == 0 ? EXIT_REGUL_FAILED
                                                          : child_exit_status(child.status);
}
