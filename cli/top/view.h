/* The interface between the views of 'regul top' and the screen. A view fills a page and paints nothing. */
#pragma once

#include "cli/queue/client.h"
#include "cli/top/page.h"

struct top_view {
    void (*draw)(struct top_page *page, const struct reply *status);

    /* A view that works without the daemon has all three of these, and is drawn with a NULL status. */
    bool (*press)(int key); /* returns false if the screen should handle the key */
    void (*tick)(void);     /* at each interval, even while another view is shown */
    void (*end)(void);      /* after the terminal has been restored */
};

extern const struct top_view top_overview, top_counters;

/* Runs on the terminal until the user quits. Tab cycles through the NULL-terminated views. */
int top_screen(const struct top_view *const *views, int first_view, int64_t interval_ns);
