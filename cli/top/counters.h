/* The counters view of 'regul top'. counters.c handles the keys, and counters_draw.c draws. */
#pragma once

#include "cli/top/page.h"
#include "lab/session.h"

#define COUNTERS_INPUT_SIZE 4096

enum counters_mode {
    COUNTERS_WATCHING,
    COUNTERS_HELPING,
    COUNTERS_PICKING,
    COUNTERS_ASKING_KERNEL,
    COUNTERS_ASKING_COMMAND,
};

struct counters_view {
    struct lab_session session;
    enum counters_mode mode;
    int subject, event; /* the indexes of the chosen line and event */
    char machine[128];  /* describes the cores and caches, for the title */
    char notice[LAB_PROBLEM_SIZE];
    char input[COUNTERS_INPUT_SIZE];
    bool input_cut; /* more was typed than fits */

    /* The picker's list: what was typed if that names an event, the picked events, and then the catalog's. */
    struct counters_choice {
        char name[REGUL_EVENT_NAME_SIZE];
        const char *description;
    } * choices;
    int choice_count, choice;
};

/* The first call opens the view. */
const struct counters_view *counters_get_view(void);

void counters_draw(const struct counters_view *view, struct top_page *page);

/* Returns false if the screen should handle the key. */
bool counters_press(int key);

/* Call it at each interval, even while the overview is shown. */
void counters_tick(void);

/* Call it after the terminal has been restored. */
void counters_end(void);
