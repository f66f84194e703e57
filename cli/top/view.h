/* The screen of 'regul top', and the overview of the daemon. counters.h has the other view. A view fills a
 * page, and only the screen paints. */
#pragma once

#include "cli/queue/client.h"
#include "cli/top/page.h"

void overview_draw(struct top_page *page, const struct reply *status);

/* Runs on the terminal until the user quits. It starts with the counters view, or else with the overview. */
void top_screen(bool counters, int64_t interval_ns);
