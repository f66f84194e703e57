/* The lines of text that a view of 'regul top' produces, for ncurses or for --once to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct top_line {
    char text[1024]; /* printable */
    bool heading;
    int64_t job; /* the job that this line shows, or 0 */
};

struct top_page {
    int columns, rows; /* the visible size; further lines need scrolling */
    struct top_line *lines;
    int count, capacity;
    char keys[256]; /* the bottom line of a view that has its own keys */
};

/* Makes a text printable and cuts it to the given width, in place. Returns the columns that are left over. */
int top_cut(char *text, int columns);

/* Adds a line, printable and cut to the page's columns. It is valid until the next one is added. */
struct top_line *top_print(struct top_page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
