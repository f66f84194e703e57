#include <langinfo.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/top/counters.h"
#include "lab/graph.h"
#include "libregul/base/util.h"

enum {
    STATE_COLUMNS = 9,
    RATE_COLUMNS = 11,
    AXIS_COLUMNS = RATE_COLUMNS + 2,
    MIN_GRAPH_ROWS = 3, /* with its heading */
};

static const char *const help[] = {
    "Start workloads, and watch how they disturb each other. The table shows one",
    "event for everything, on one scale. The graphs below it show all events for the",
    "chosen line. Each bar is one --interval, and the newest is on the right.",
    "",
    "  up, down      choose a line",
    "  left, right   choose the table's event",
    "  k             start a kernel: copy, scale, add or triad, and its working set,",
    "                as in 'triad 64M'. You may add threads=N, cpu=FIRST or delay=N",
    "  c             start a shell command. Its last error line shows when it ends",
    "  + -           double or halve the chosen kernel's working set",
    "  x             stop the chosen workload, or remove one that has ended",
    "  e             pick events. End a name with :u or :k for user or kernel mode",
    "  r             start or stop recording to a CSV file, with plots",
    "  tab           go to the daemon's overview; workloads and recording continue",
    "  q             quit, which stops the workloads and completes the recording",
    "",
    (LAB_BYTES_MOVED " is what the kernels read and write, whether a cache or memory"),
    "serves it. task-clock is the CPUs in use. A rate with ~ is scaled up, because",
    "events took turns on the counters. A - means that nothing was counted.",
    "Up to ten workloads run at once.",
};

static void draw_wrapped(struct top_page *page, const char *text, bool heading)
{
    size_t width = MAX(page->columns, 20);
    while (*text) {
        size_t length = strlen(text);
        const char *space = length > width ? memrchr(text, ' ', width + 1) : NULL;
        length = space && space > text ? (size_t)(space - text) : MIN(length, width);
        top_print(page, "%.*s", (int)length, text)->heading = heading;
        text += length + strspn(text + length, " ");
    }
}

static void draw_title(const struct counters_view *view, struct top_page *page)
{
    const struct lab_recording *recording = &view->session.recording;
    char state[128] = "";
    if (recording->csv && recording->error)
        snprintf(state, sizeof state, "  RECORDING FAILED: %s", strerror(recording->error));
    else if (recording->csv)
        snprintf(state, sizeof state, "  RECORDING %.0f s",
                 (double)(regul_now_ns() - recording->began_ns) / REGUL_SECOND);
    top_print(page, "Counters%s%s", view->machine, state)->heading = true;
}

static void draw_event_names(const struct counters_view *view, struct top_page *page)
{
    const struct lab_session *session = &view->session;
    int first = view->event, columns = (int)strlen(session->events[first].name) + 2;
    while (first > 0 && (columns += (int)strlen(session->events[first - 1].name) + 2) <= page->columns)
        first--;
    char text[REGUL_COUNT(session->events) * (REGUL_EVENT_NAME_SIZE + 2)] = "", *end = text;
    for (int i = first; i < session->event_count; i++)
        end += sprintf(end, i == view->event ? "[%s]" : " %s ", session->events[i].name);
    top_print(page, "%s", text);
}

static struct lab_graph recent_graph(const struct lab_track *track, int width, int height)
{
    width = MAX(MIN(width, LAB_HISTORY), 0);
    const double *values = track->rates + LAB_HISTORY - width;
    return (struct lab_graph){values, width, height, lab_graph_peak(values, width),
                              strcmp(nl_langinfo(CODESET), "UTF-8") == 0};
}

static struct lab_rate_text newest_rate(const struct lab_track *track, enum lab_unit unit)
{
    struct lab_rate_text marked, rate = lab_rate_text(track->rates[LAB_HISTORY - 1], unit);
    snprintf(marked.text, sizeof marked.text, "%s%.30s", track->scaled ? "~" : "", rate.text);
    return marked;
}

static void describe_state(const struct lab_workload *workload, char *text, size_t size)
{
    if (!workload->shared)
        *text = '\0';
    else if (workload->stopped)
        snprintf(text, size, workload->pid ? "stopping" : "stopped");
    else if (workload->pid)
        snprintf(text, size, "running");
    else if (WIFSIGNALED(workload->shared->status))
        snprintf(text, size, "signal %d", WTERMSIG(workload->shared->status));
    else
        snprintf(text, size, "exit %d", WEXITSTATUS(workload->shared->status));
}

static void draw_table(const struct counters_view *view, struct top_page *page)
{
    const struct lab_session *session = &view->session;
    int name_columns = MIN(page->columns * 3 / 10, 40);
    int width = page->columns - (4 + name_columns + 1 + STATE_COLUMNS + RATE_COLUMNS + 1);
    double top = 0;
    for (int i = 0; i < session->subject_count; i++)
        top = fmax(top, recent_graph(&session->subjects[i].tracks[view->event], width, 1).top);
    top_print(page, "    %-*s %-*s%*s", name_columns, "WORKLOAD", STATE_COLUMNS, "STATE", RATE_COLUMNS, "NOW")
        ->heading = true;
    /* If the table does not fit, skip its first lines so that the chosen one is visible. */
    for (int i = MAX(view->subject + 1 - MAX(page->rows - page->count, 1), 0); i < session->subject_count;
         i++) {
        const struct lab_subject *subject = &session->subjects[i];
        const struct lab_track *track = &subject->tracks[view->event];
        char number[16] = "", name[LAB_SUBJECT_SIZE], state[24], bars[LAB_HISTORY * LAB_GRAPH_CELL_BYTES + 1];
        struct lab_graph graph = recent_graph(track, width, 1);
        graph.top = top;
        lab_graph_row(&graph, 0, bars);
        if (subject->number)
            snprintf(number, sizeof number, "%d", subject->number);
        describe_state(&subject->workload, state, sizeof state);
        int spare = top_cut(memcpy(name, subject->name, sizeof name), name_columns);
        top_print(page, "%c%2s %s%*s %-*s%*s %s", i == view->subject ? '>' : ' ', number, name, spare, "",
                  STATE_COLUMNS, state, RATE_COLUMNS,
                  newest_rate(track, session->events[view->event].unit).text, bars);
    }
}

static void draw_graph(struct top_page *page, const struct lab_subject *subject,
                       const struct lab_event *event, const struct lab_track *track, int height)
{
    char bars[LAB_HISTORY * LAB_GRAPH_CELL_BYTES + 1];
    struct lab_graph graph = recent_graph(track, page->columns - AXIS_COLUMNS, height);
    top_print(page, "%s of %.40s: %s", event->name, subject->name, newest_rate(track, event->unit).text)
        ->heading = true;
    int end = page->count + height;
    draw_wrapped(page, track->problem, false);
    for (int row = height - 1; row >= 0 && !*track->problem; row--) {
        lab_graph_row(&graph, row, bars);
        top_print(page, "%*s |%s", RATE_COLUMNS,
                  row == height - 1 ? lab_rate_text(graph.top, event->unit).text
                  : row == 0        ? "0"
                                    : "",
                  bars);
    }
    while (page->count < end)
        top_print(page, "%s", "");
}

static bool has_data_or_problem(const struct lab_track *track)
{
    bool found = *track->problem;
    for (int i = 0; i < LAB_HISTORY && !found; i++)
        found = !isnan(track->rates[i]);
    return found;
}

/* The graphs start with the chosen event, so that the user can reach each one even if not all fit. */
static void draw_graphs(const struct counters_view *view, struct top_page *page)
{
    const struct lab_session *session = &view->session;
    const struct lab_subject *subject = &session->subjects[view->subject];
    top_print(page, "%s", "");
    if (subject->workload.shared && !subject->workload.pid && *subject->workload.shared->last_line)
        top_print(page, "It last said: %s", subject->workload.shared->last_line);
    if (session->started == 0)
        top_print(page, "Press k to start a kernel, or c to start a command.");
    int events[REGUL_COUNT(session->events)], count = 0;
    for (int i = 0; i < session->event_count; i++) {
        events[count] = (view->event + i) % session->event_count;
        count += has_data_or_problem(&subject->tracks[events[count]]);
    }
    count = MIN(count, MAX((page->rows - page->count) / MIN_GRAPH_ROWS, 1));
    for (int i = 0; i < count && page->rows - page->count >= 2; i++)
        draw_graph(page, subject, &session->events[events[i]], &subject->tracks[events[i]],
                   (page->rows - page->count + count - i - 1) / (count - i) - 1);
}

static void draw_picker(const struct counters_view *view, struct top_page *page)
{
    top_print(page, "Type to search, enter picks or drops an event, esc goes back")->heading = true;
    if (view->choice_count == 0)
        top_print(page, "No event that can be counted here matches.");
    int rows = MAX(page->rows - page->count, 1);
    for (int i = view->choice - view->choice % rows; i < view->choice_count && rows-- > 0; i++) {
        const struct counters_choice *choice = &view->choices[i];
        top_print(page, "%c[%c] %-24s %s", i == view->choice ? '>' : ' ',
                  lab_session_find(&view->session, choice->name) < 0 ? ' ' : 'x', choice->name,
                  choice->description);
    }
}

static void draw_keys(const struct counters_view *view, struct top_page *page)
{
    static const char *const prompts[] = {
        [COUNTERS_WATCHING] = "? help  k kernel  c command  x stop  e events  r record  tab view  q quit",
        [COUNTERS_HELPING] = "The arrows scroll, and any other key goes back.",
        [COUNTERS_PICKING] = "Event: ",
        [COUNTERS_ASKING_KERNEL] = "Kernel, such as triad 64M: ",
        [COUNTERS_ASKING_COMMAND] = "Command: ",
    };
    bool typing = view->mode != COUNTERS_WATCHING && view->mode != COUNTERS_HELPING;
    int room = MAX(MIN(page->columns, (int)sizeof page->keys) - (int)strlen(prompts[view->mode]) - 2, 0);
    const char *tail = view->input + MAX((int)strlen(view->input) - room, 0);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    snprintf(page->keys, sizeof page->keys, "%s%.*s%s", prompts[view->mode], typing ? room : 0, tail,
             typing ? "_" : "");
}

void counters_draw(const struct counters_view *view, struct top_page *page)
{
    draw_title(view, page);
    draw_wrapped(page, view->notice, true);
    draw_keys(view, page);
    if (view->mode == COUNTERS_HELPING) {
        for (size_t i = 0; i < REGUL_COUNT(help); i++)
            top_print(page, "%s", help[i]);
        return;
    }
    if (view->mode == COUNTERS_PICKING) {
        draw_picker(view, page);
    } else {
        draw_event_names(view, page);
        draw_table(view, page);
        draw_graphs(view, page);
    }
    page->count = MIN(page->count, MAX(page->rows, 0));
}
