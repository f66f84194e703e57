/* The ncurses loop of 'regul top': paints the current view, reads keys, and acts on the chosen job. */
#include <curses.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/shared/child.h"
#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/top/counters.h"
#include "cli/top/view.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

struct screen_state {
    bool counters; /* the counters view is shown, and not the overview */
    struct top_page page;
    int first_line;
    int64_t chosen_job; /* a job number and not a line, because lines move between frames */
    bool confirming, quitting;
    char notice[256];
};

#define ESCAPE_DELAY_MS 50 /* how long to wait for the rest of an escape sequence */

static volatile sig_atomic_t caught_signal;

static void draw_page(struct screen_state *state)
{
    struct reply status;
    state->page.count = 0;
    state->page.columns = COLS;
    state->page.rows = LINES - 1;
    state->page.keys[0] = '\0';
    if (state->counters) {
        counters_draw(counters_get_view(), &state->page);
        top_cut(state->page.keys, COLS);
        return;
    }
    if (client_ask_quietly(REGUL_STATUS, NULL, &status))
        overview_draw(&state->page, &status);
    else
        top_print(&state->page, "regul: %s", status.done.text);
    reply_free(&status);
}

static int chosen_line(const struct screen_state *state)
{
    for (int i = 0; i < state->page.count && state->chosen_job; i++)
        if (state->page.lines[i].job == state->chosen_job)
            return i;
    return -1;
}

static void paint(struct screen_state *state)
{
    int rows = LINES - 1, chosen = chosen_line(state);
    state->first_line = MAX(MIN(state->first_line, state->page.count - rows), 0);
    erase();
    for (int row = 0; row < rows && state->first_line + row < state->page.count; row++) {
        const struct top_line *line = &state->page.lines[state->first_line + row];
        attrset(state->first_line + row == chosen ? A_REVERSE : line->heading ? A_BOLD : A_NORMAL);
        mvaddstr(row, 0, line->text);
    }
    attrset(A_BOLD);
    if (*state->page.keys)
        mvaddstr(rows, 0, state->page.keys);
    else if (state->confirming)
        mvprintw(rows, 0, "Cancel job %" PRId64 "? y/n", state->chosen_job);
    else if (*state->notice)
        mvaddnstr(rows, 0, regul_printable(state->notice), COLS);
    else
        mvaddstr(rows, 0, "up/down choose  h hold  r release  c cancel  tab counters  q quit");
    refresh();
}

/* Chooses the next or previous job, or scrolls the page if there is none. */
static void choose(struct screen_state *state, int step)
{
    int line = chosen_line(state) + step;
    while (line >= 0 && line < state->page.count && !state->page.lines[line].job)
        line += step;
    if (line < 0 || line >= state->page.count) {
        state->first_line += step;
        return;
    }
    state->chosen_job = state->page.lines[line].job;
    state->first_line = MIN(MAX(state->first_line, line - LINES + 2), line);
}

static void change_chosen_job(struct screen_state *state, enum regul_verb verb)
{
    struct reply reply;
    struct regul_bytes ids = {(const char *)&state->chosen_job, sizeof state->chosen_job};
    client_ask_quietly(verb, &ids, &reply);
    snprintf(state->notice, sizeof state->notice, "%s", reply.done.text);
    reply_free(&reply);
}

static void press(struct screen_state *state, int key)
{
    bool confirming = state->confirming;
    state->confirming = false;
    state->notice[0] = '\0';
    if (state->counters && counters_press(key))
        return;
    if (key == 'q')
        state->quitting = true;
    else if (confirming && key == 'y')
        change_chosen_job(state, REGUL_CANCEL);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
        choose(state, key == KEY_DOWN || key == 'j' ? 1 : -1);
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        state->first_line += key == KEY_NPAGE ? LINES - 1 : 1 - LINES;
    else if (key == '\t')
        state->counters = !state->counters;
    else if ((key == 'h' || key == 'r' || key == 'c') && chosen_line(state) < 0)
        snprintf(state->notice, sizeof state->notice, "Choose a job with the arrow keys first.");
    else if (key == 'h' || key == 'r')
        change_chosen_job(state, key == 'h' ? REGUL_HOLD : REGUL_RELEASE);
    else
        state->confirming = key == 'c';
}

static void note_signal(int number)
{
    caught_signal = number;
}

/* Catching these lets counters_end run, which completes a recording. */
static void catch_interrupts(void)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < REGUL_COUNT(interrupts); i++)
        if (child_is_interrupt(interrupts[i]))
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
}

/* A key redraws the screen at once, but does not change when the next tick is due. */
static void event_loop(struct screen_state *state, int64_t interval_ns)
{
    int64_t due_ns = regul_now_ns() + interval_ns;
    while (!state->quitting && !caught_signal && isatty(STDIN_FILENO)) {
        draw_page(state);
        paint(state);
        timeout((int)(MAX(due_ns - regul_now_ns() + REGUL_MS, 0) / REGUL_MS));
        int key = caught_signal ? ERR : getch();
        if (key != ERR && key != KEY_RESIZE)
            press(state, key);
        int64_t now_ns = regul_now_ns();
        if (now_ns < due_ns)
            continue;
        due_ns = now_ns + interval_ns;
        counters_tick();
    }
}

/* The ncurses of a binary archive files its terminals in its own way, and cannot read the machine's. */
static void add_bundled_terminals(void)
{
    static const char below_lib[] = "regul/terminfo";
    char path[PATH_MAX + sizeof below_lib];
    if (library_find(path) && memcpy(basename(path), below_lib, sizeof below_lib) && access(path, F_OK) == 0)
        setenv("TERMINFO", path, 1);
}

void top_screen(bool counters, int64_t interval_ns)
{
    catch_interrupts();
    add_bundled_terminals();
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        DIE("cannot drive this terminal. Set TERM, or use 'regul top --once'.");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    struct screen_state state = {.counters = counters};
    event_loop(&state, interval_ns);
    endwin();
    delscreen(screen);
    free(state.page.lines);
    counters_end();
    if (caught_signal) {
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
}
