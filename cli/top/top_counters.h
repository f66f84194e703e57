/* The counters view of 'regul top'. top_counters.c takes the keys, and top_counters_draw.c makes the lines.
 */
#ifndef REGUL_CLI_TOP_TOP_COUNTERS_H
#define REGUL_CLI_TOP_TOP_COUNTERS_H

#include "cli/top/top_view.h"
#include "lab/catalog.h"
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
    int subject, event; /* that are chosen */
    char machine[128];  /* its CPUs and caches */
    char notice[LAB_PROBLEM_SIZE];
    char input[COUNTERS_INPUT_SIZE];
    bool input_cut;

    /* The picker's list: what was typed if that names an event, the picked events, and then the catalog's. */
    struct counters_choice {
        char name[REGUL_EVENT_NAME_SIZE];
        const char *description;
    } * choices;
    int choice_count, choice;
};

void counters_draw(const struct counters_view *view, struct top_page *page);

#endif
