#include "cli/record/options.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"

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
    "  -o, --out FILE          write FILE.csv and FILE.html (new names in this folder)\n\n"
    "EVENT:u counts user mode, EVENT:k kernel mode, and EVENT:uk both. A native\n"
    "EVENT:duration counts the cycles in which it is active, and EVENT:occurrences\n"
    "the times that it begins. The event tsc is the time-stamp counter.";

static bool add_event(struct record_options *options, const char *name)
{
    char problem[LAB_PROBLEM_SIZE];
    for (int i = 0; i < options->event_count; i++)
        if (strcasecmp(options->events[i].name, name) == 0)
            return true;
    bool added = options->event_count < RECORD_MAX_EVENTS
                     ? lab_event_find(&options->events[options->event_count++], name, problem)
                     : lab_fail(problem, "a recording takes at most %d events.", RECORD_MAX_EVENTS);
    if (!added)
        regul_message("%s", problem);
    return added;
}

static bool add_events(struct record_options *options, const char *list)
{
    const char *separators = ", \t\r\n", *at = list + strspn(list, separators);
    if (!*at)
        regul_message("--event needs a name. 'regul events' lists them.");
    for (bool more = *at; more; more = *(at += strspn(at, separators))) {
        char name[REGUL_EVENT_NAME_SIZE] = "";
        size_t length = strcspn(at, separators);
        if (!add_event(options, memcpy(name, at, MIN(length, sizeof name - 1))))
            return false;
        at += length;
    }
    return at != list + strspn(list, separators);
}

static bool read_time(const char *name, int64_t max_ns, const char *expected, int64_t *ns)
{
    return (regul_parse_duration(optarg, ns) && *ns >= REGUL_MS && *ns <= max_ns) ||
           options_reject(name, optarg, expected);
}

static bool read_option(struct record_options *options, int letter)
{
    int64_t pid = 0;
    switch (letter) {
    case 'e':
        return add_events(options, optarg);
    case 'i':
        return read_time("interval", 3600 * REGUL_SECOND, "a time from 1ms to 1h", &options->interval_ns);
    case 'd':
        return read_time("duration", REGUL_SECOND * 3600 * 24 * 1000, "a time from 1ms to 1000 days",
                         &options->duration_ns);
    case 'p':
        if (!regul_parse_whole(optarg, 1, INT_MAX, &pid))
            return options_reject("pid", optarg, "the number of one process");
        options->target = (struct lab_target){.kind = LAB_PROCESS, .pid = (pid_t)pid};
        return true;
    case 'a':
        options->target.kind = LAB_MACHINE;
        return true;
    default:
        options->out = optarg;
        return true;
    }
}

bool record_options_read(struct record_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"event", 1, 0, 'e'},    {"pid", 1, 0, 'p'}, {"machine", 0, 0, 'a'}, {"interval", 1, 0, 'i'},
        {"duration", 1, 0, 'd'}, {"out", 1, 0, 'o'}, {"help", 0, 0, 'h'},    {0}};
    *options = (struct record_options){.interval_ns = 100 * REGUL_MS};
    int targets = 0;
    for (int letter; (letter = options_next(argc, argv, "+e:p:ao:h", known, help));) {
        if (!read_option(options, letter))
            return false;
        targets += letter == 'p' || letter == 'a';
    }
    options->words = optind < argc ? argv + optind : NULL;
    /* With --machine, a command is not a second target: it only sets how long to record. */
    targets += options->words && options->target.kind != LAB_MACHINE;
    if (targets != 1)
        regul_message(
            "name one thing to watch: -- COMMAND, --pid PID or --machine. See 'regul record --help'.");
    return targets == 1;
}
