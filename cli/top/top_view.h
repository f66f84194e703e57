/* A view of 'regul top' makes lines and paints nothing, so the same lines serve ncurses and --once. */
#ifndef REGUL_CLI_TOP_TOP_VIEW_H
#define REGUL_CLI_TOP_TOP_VIEW_H

#include "cli/queue/client.h"

struct top_line {
    char text[1024]; /* printable */
    bool heading;
    int64_t job; /* that the keys act on, or 0 */
};

struct top_page {
    int columns, rows; /* that are in sight. Further lines can be scrolled to */
    struct top_line *lines;
    int count, capacity;
    char keys[256]; /* the bottom line of a view that has its own keys */
};

/* Makes a text printable and cuts it to some columns, in place. Returns the columns that are left over. */
int top_cut(char *text, int columns);

/* Adds a line, printable and cut to the page's columns. It is valid until the next one is added. */
struct top_line *top_print(struct top_page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct top_view {
    const char *name;
    void (*draw)(struct top_page *page, const struct reply *status);

    /* A view that works without the daemon has all three of these, and is drawn with no status. */
    bool (*press)(int key); /* returns false to leave the key to the screen */
    void (*tick)(void);     /* at each interval, even while another view is shown */
    void (*end)(void);      /* after the terminal has been restored */
};

extern const struct top_view top_overview, top_counters;

/* Runs on the terminal until the user quits. Tab goes through the views, which end with NULL. */
int top_screen(const struct top_view *const *views, int first_view, int64_t interval_ns);

#endif
