#include "cli/top/counters.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "calib/layout.h"
#include "lab/catalog.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define ESCAPE 27
#define CONTROL(letter) ((letter)&0x1f)

/* Picked when the view opens. Those that cannot be counted here are left out. */
static const char *const default_events[] = {"task-clock", "page-faults", "instructions", "cache-misses"};

static struct counters_view view;

static void describe_machine(void)
{
    struct calib_layout layout;
    if (calib_layout_read(&layout) < 0)
        return;
    int length = snprintf(view.machine, sizeof view.machine, ": %d cores", layout.cores);
    for (int level = 0; level < layout.cache_levels && length < (int)sizeof view.machine; level++)
        length += snprintf(view.machine + length, sizeof view.machine - length, ", L%d %s", level + 1,
                           lab_size_text(layout.cache_bytes[level]).text);
}

const struct counters_view *counters_get_view(void)
{
    if (view.session.subject_count > 0)
        return &view;
    char problem[LAB_PROBLEM_SIZE];
    signal(SIGXFSZ, SIG_IGN); /* the recording reports EFBIG itself */
    describe_machine();
    lab_session_open(&view.session);
    for (size_t i = 0; i < REGUL_COUNT(default_events); i++)
        lab_session_toggle(&view.session, default_events[i], i == 0 ? view.notice : problem);
    view.subject = LAB_ALL_WORKLOADS;
    return &view;
}

/* Trying every event takes a moment, so it is done once. */
static const struct lab_entry *countable_entries(size_t *count)
{
    static struct lab_entry *countable;
    static size_t countable_count;
    if (!countable) {
        char problem[LAB_PROBLEM_SIZE];
        const struct lab_entry *entries = lab_catalog(count);
        countable = calloc(*count, sizeof *countable);
        view.choices = calloc(*count + LAB_MAX_PICKED + 1, sizeof *view.choices);
        if (!countable || !view.choices)
            abort();
        for (size_t i = 0; i < *count; i++)
            if (lab_entry_countable(&entries[i], problem))
                countable[countable_count++] = entries[i];
    }
    *count = countable_count;
    return countable;
}

static void add_choice(const char *name, const char *description)
{
    for (int i = 0; i < MIN(view.choice_count, LAB_MAX_PICKED + 1); i++) {
        if (strcasecmp(view.choices[i].name, name) == 0) {
            view.choices[i].description = description;
            return;
        }
    }
    struct counters_choice *choice = &view.choices[view.choice_count++];
    snprintf(choice->name, sizeof choice->name, "%.*s", (int)sizeof choice->name - 1, name);
    choice->description = description;
}

static void list_choices(void)
{
    char problem[LAB_PROBLEM_SIZE];
    struct lab_event typed;
    size_t count;
    const struct lab_entry *entries = countable_entries(&count);
    view.choice_count = view.choice = 0;
    if (*view.input && lab_event_parse(&typed, view.input, problem) == 0)
        add_choice(view.input, "");
    for (int i = 1; i < view.session.event_count; i++)
        if (strcasestr(view.session.picked_names[i], view.input))
            add_choice(view.session.picked_names[i], "");
    for (size_t i = 0; i < count; i++)
        if (lab_entry_matches(&entries[i], view.input))
            add_choice(entries[i].name, entries[i].description);
}

static void enter_mode(enum counters_mode mode)
{
    view.mode = mode;
    view.input[0] = '\0';
    view.input_cut = false;
    if (mode == COUNTERS_PICKING)
        list_choices();
}

/* Returns false if the key is not an editing key. */
static bool edit_input(int key)
{
    size_t length = strlen(view.input);
    if (key == KEY_BACKSPACE || key == 0x7f || key == CONTROL('h')) {
        while (length > 0 && (view.input[--length] & 0xc0) == 0x80) /* a whole character of UTF-8 */
            continue;
    } else if (key == CONTROL('u')) {
        length = 0;
    } else if (key < ' ' || key > UCHAR_MAX) {
        return false;
    } else if (length + 1 < sizeof view.input) {
        view.input[length++] = (char)key;
    } else {
        view.input_cut = true;
    }
    view.input[length] = '\0';
    view.input_cut &= length > 0;
    return true;
}

static void toggle_choice(void)
{
    int before = view.session.event_count;
    const char *name = view.choice_count ? view.choices[view.choice].name : view.input;
    lab_session_toggle(&view.session, name, view.notice);
    if (view.session.event_count > before)
        view.event = before;
    view.event = MIN(view.event, view.session.event_count - 1);
}

static void start_workload(void)
{
    const char *text = view.input + strspn(view.input, " ");
    if (view.input_cut) {
        lab_fail(view.notice, "a command has at most %d bytes. Put a longer one in a script.",
                 COUNTERS_INPUT_SIZE - 1);
    } else if (!*text) {
        view.mode = COUNTERS_WATCHING;
    } else if (lab_session_start(&view.session, text, view.mode == COUNTERS_ASKING_KERNEL, view.notice)) {
        view.subject = view.session.subject_count - 1;
        if (view.mode == COUNTERS_ASKING_COMMAND && view.event == 0) /* only kernels report event 0 */
            view.event = MIN(1, view.session.event_count - 1);
        view.mode = COUNTERS_WATCHING;
    }
}

static int move_within(int index, int step, int count)
{
    return MAX(MIN(index + step, count - 1), 0);
}

static void press_while_typing(int key)
{
    bool picking = view.mode == COUNTERS_PICKING;
    if (key == ESCAPE)
        view.mode = COUNTERS_WATCHING;
    else if ((key == '\n' || key == KEY_ENTER) && picking)
        toggle_choice();
    else if (key == '\n' || key == KEY_ENTER)
        start_workload();
    else if (key == KEY_UP || key == KEY_DOWN)
        view.choice = move_within(view.choice, key == KEY_UP ? -1 : 1, view.choice_count);
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        view.choice =
            move_within(view.choice, (key == KEY_PPAGE ? -1 : 1) * MAX(LINES - 3, 1), view.choice_count);
    else if (edit_input(key) && picking)
        list_choices();
}

static void toggle_recording(void)
{
    const struct lab_recording *recording = &view.session.recording;
    if (lab_session_record(&view.session, view.notice) && !recording->csv)
        snprintf(view.notice, sizeof view.notice, "wrote %.200s and %.200s", recording->csv_path,
                 recording->html_path);
}

static void stop_workload(void)
{
    if (view.subject < LAB_FIRST_WORKLOAD)
        lab_fail(view.notice, "choose a workload with the arrow keys first.");
    else
        lab_session_stop(&view.session, view.subject);
    view.subject = MIN(view.subject, view.session.subject_count - 1);
}

static bool press_while_watching(int key)
{
    if (key == KEY_UP || key == KEY_DOWN)
        view.subject = move_within(view.subject, key == KEY_UP ? -1 : 1, view.session.subject_count);
    else if (key == KEY_LEFT || key == KEY_RIGHT)
        view.event = move_within(view.event, key == KEY_LEFT ? -1 : 1, view.session.event_count);
    else if (key == '+' || key == '=' || key == '-')
        lab_session_resize(&view.session, view.subject, key == '-' ? 0.5 : 2, view.notice);
    else if (key == 'k' || key == 'c')
        enter_mode(key == 'k' ? COUNTERS_ASKING_KERNEL : COUNTERS_ASKING_COMMAND);
    else if (key == 'e')
        enter_mode(COUNTERS_PICKING);
    else if (key == '?' || key == 'h' || key == KEY_F(1))
        enter_mode(COUNTERS_HELPING);
    else if (key == 'r')
        toggle_recording();
    else if (key == 'x')
        stop_workload();
    else
        return false;
    return true;
}

bool counters_press(int key)
{
    view.notice[0] = '\0';
    if (view.mode == COUNTERS_WATCHING)
        return press_while_watching(key);
    if (view.mode != COUNTERS_HELPING)
        press_while_typing(key);
    else if (key == KEY_UP || key == KEY_DOWN || key == KEY_PPAGE || key == KEY_NPAGE)
        return false; /* the page scrolls */
    else
        view.mode = COUNTERS_WATCHING;
    return true;
}

void counters_tick(void)
{
    lab_session_tick(&view.session);
}

void counters_end(void)
{
    if (view.session.recording.csv) {
        toggle_recording();
        regul_message("%s", view.notice);
    }
    lab_session_close(&view.session);
}
