#include "lab/event.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/util.h"
#include "libregul/counters/kernel_event.h"

/* These bits are the same in Intel's and AMD's event-select registers. */
#define EDGE_BIT (UINT64_C(1) << 18)
#define THRESHOLD_BITS (UINT64_C(0xff) << 24)
#define THRESHOLD_ONE (UINT64_C(1) << 24)

#define NEAREST 3

enum {
    USER = 1,
    KERNEL = 2,
    DURATION = 4,
    OCCURRENCES = 8,
};

bool lab_fail(char problem[static LAB_PROBLEM_SIZE], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, LAB_PROBLEM_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

/* Removes the modifiers from the name, and returns their flags. Unit masks are upper case, so they stay. */
static int take_modifiers(char *name)
{
    static const struct {
        const char *word;
        int flags;
    } modifiers[] = {{":u", USER},           {":k", KERNEL},          {":uk", USER | KERNEL},
                     {":ku", USER | KERNEL}, {":duration", DURATION}, {":occurrences", OCCURRENCES}};
    int flags = 0;
    for (char *last; (last = strrchr(name, ':')); *last = '\0') {
        size_t i = 0;
        while (i < REGUL_COUNT(modifiers) && strcmp(last, modifiers[i].word) != 0)
            i++;
        if (i == REGUL_COUNT(modifiers))
            break;
        flags |= modifiers[i].flags;
    }
    return flags;
}

/* Returns the number of terms, 0 for a preset that this CPU lacks, or -1 for an unknown name. */
static int find_terms(const char *name, struct lab_term terms[static LAB_MAX_TERMS])
{
    struct perf_event_attr attr;
    terms[0].weight = 1;
    if (regul_kernel_event_parse(name, &attr)) {
        terms[0].code =
            (struct calib_code){.type = attr.type, .config = attr.config, .config1 = attr.config1};
        return 1;
    }
    int count = lab_preset_find(name, terms);
    /* libpfm would silently ignore everything after a comma. */
    return count < 0 && !strchr(name, ',') && calib_native_encode(name, &terms[0].code) ? 1 : count;
}

static bool is_software(const struct lab_event *event, uint64_t config, uint64_t other_config)
{
    const struct calib_code *code = &event->terms[0].code;
    return event->count == 1 && code->type == PERF_TYPE_SOFTWARE &&
           (code->config == config || code->config == other_config);
}

/* With a threshold of one, a counter adds one in each cycle that the event is active. With edge detection it
 * adds one each time that the event becomes active. */
static bool choose_measure(struct lab_event *event, int measure, const char *base_name)
{
    if (measure == (DURATION | OCCURRENCES))
        return false;
#if defined(__x86_64__) || defined(__i386__)
    struct calib_code *code = &event->terms[0].code;
    if (event->count == 1 && code->type == PERF_TYPE_RAW) {
        code->config = measure == DURATION ? code->config & ~EDGE_BIT : code->config | EDGE_BIT;
        code->config |= code->config & THRESHOLD_BITS ? 0 : THRESHOLD_ONE;
        return true;
    }
#endif
    bool counts_time = event->clock || strcasestr(base_name, "cyc");
    return counts_time == (measure == DURATION); /* accept a modifier that changes nothing */
}

int lab_event_parse(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE])
{
    char base[REGUL_EVENT_NAME_SIZE];
    snprintf(base, sizeof base, "%s", name);
    *event = (struct lab_event){0};
    memcpy(event->name, base, sizeof base);
    int flags = take_modifiers(base), measure = flags & (DURATION | OCCURRENCES);
    bool tsc = strcasecmp(base, LAB_TSC) == 0;
    event->count = strlen(name) + strlen(":u") >= sizeof base ? -1 : tsc ? 0 : find_terms(base, event->terms);
    if (event->count < 0) {
        lab_fail(problem, "there is no event '%.80s'.", name);
        return -ENXIO;
    }
    if (event->count == 0 && !tsc) {
        lab_fail(problem, "cannot count %s: PAPI does not define it for this CPU. See 'regul events'.", name);
        return -ENOENT;
    }
    event->clock = tsc || is_software(event, PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CPU_CLOCK);
    event->unit = event->clock && !tsc ? LAB_NANOSECONDS : LAB_EVENTS;
    event->kernel_only = is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS);
    for (int i = 0; i < event->count && flags & (USER | KERNEL); i++) {
        event->terms[i].code.exclude_user = !(flags & USER);
        event->terms[i].code.exclude_kernel = !(flags & KERNEL);
    }
    const struct calib_code *first = &event->terms[0].code;
    event->mode_chosen = flags & (USER | KERNEL) || first->exclude_user || first->exclude_kernel;
    if (measure && !choose_measure(event, measure, base)) {
        lab_fail(problem,
                 "cannot count %s: only a native event of an x86 core can be switched, to either :duration "
                 "or :occurrences.",
                 name);
        return -EINVAL;
    }
    return 0;
}

void lab_event_list(enum lab_source source, calib_native_visitor *visit, void *context)
{
    if (source == LAB_FROM_CLOCK)
        visit(context, LAB_TSC, "Ticks of the time-stamp counter, busy or not");
    else if (source == LAB_FROM_PRESET)
        lab_preset_list(visit, context);
    else if (source == LAB_FROM_NATIVE)
        calib_native_list(visit, context);
    else
        for (const struct regul_kernel_name *known = regul_kernel_names; known->name; known++)
            if ((known->type == PERF_TYPE_SOFTWARE) == (source == LAB_FROM_SOFTWARE))
                visit(context, known->name, known->description);
}

static int normalize(char letter)
{
    return letter == '_' || letter == '.' || letter == ':' ? '-' : tolower((unsigned char)letter);
}

/* Extra letters at either end of the known name cost little, so that a part of a name finds it. */
static int edit_distance(const char *typed, const char *known)
{
    const int edit = 8;
    int length = (int)strnlen(known, REGUL_EVENT_NAME_SIZE), row[REGUL_EVENT_NAME_SIZE + 1];
    for (int at = 0; at <= length; at++)
        row[at] = at;
    for (; *typed; typed++) {
        int diagonal = row[0];
        row[0] += edit;
        for (int at = 1; at <= length; at++) {
            int replaced = diagonal + (normalize(*typed) == normalize(known[at - 1]) ? 0 : edit);
            diagonal = row[at];
            row[at] = MIN(replaced, MIN(row[at], row[at - 1]) + edit);
        }
    }
    int least = INT_MAX;
    for (int at = 0; at <= length; at++)
        least = MIN(least, row[at] + length - at);
    return least;
}

struct suggestions {
    const char *typed;
    struct {
        char name[REGUL_EVENT_NAME_SIZE];
        int distance;
    } best[NEAREST + 1]; /* sorted; the last is scratch space */
};

static void consider_name(void *context, const char *name, const char *description)
{
    (void)description;
    struct suggestions *found = context;
    int distance = edit_distance(found->typed, name), rank = NEAREST;
    for (; rank > 0 && distance < found->best[rank - 1].distance; rank--)
        found->best[rank] = found->best[rank - 1];
    snprintf(found->best[rank].name, REGUL_EVENT_NAME_SIZE, "%s", name);
    found->best[rank].distance = distance;
}

void lab_event_nearest(const char *name, char text[static LAB_NEAREST_SIZE])
{
    struct suggestions found = {.typed = name};
    for (int i = 0; i < NEAREST; i++)
        found.best[i].distance = INT_MAX;
    for (enum lab_source source = 0; source <= LAB_FROM_NATIVE; source++)
        lab_event_list(source, consider_name, &found);
    snprintf(text, LAB_NEAREST_SIZE, "%s, %s and %s", found.best[0].name, found.best[1].name,
             found.best[2].name);
}

bool lab_event_find(struct lab_event *event, const char *name, char problem[static LAB_PROBLEM_SIZE])
{
    int result = lab_event_parse(event, name, problem);
    if (result == -ENXIO) {
        char base[REGUL_EVENT_NAME_SIZE], nearest[LAB_NEAREST_SIZE];
        snprintf(base, sizeof base, "%s", name);
        take_modifiers(base);
        lab_event_nearest(base, nearest);
        lab_fail(problem, "there is no event '%.80s'. The nearest are %s. See 'regul events'.", name,
                 nearest);
    }
    return result == 0;
}
