/* A view of 'regul top' turns the daemon's status into lines. It knows nothing of the terminal, so the same
 * lines serve ncurses and --once. */
#ifndef REGUL_CLI_TOP_VIEW_H
#define REGUL_CLI_TOP_VIEW_H

#include "cli/client.h"

struct top_line {
    char text[512]; /* printable */
    bool heading;
    int64_t job; /* that the keys act on, or 0 */
};

struct top_page {
    int columns;
    struct top_line *lines;
    int count, capacity;
};

/* Adds a line, printable and cut to the page's columns. It is valid until the next one is added. */
struct top_line *top_print(struct top_page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct top_view {
    const char *name;
    void (*draw)(struct top_page *page, const struct reply *status);
};

extern const struct top_view top_overview;

/* Runs on the terminal until the user quits. Tab goes through the views, which end with NULL. */
int top_screen(const struct top_view *const *views, int64_t interval_ns);

#endif
