/* The events that make up a random program's surroundings. tools/random_surroundings.py chooses them, and
 * passes them in the variable SURROUNDINGS: words of the form MOMENT:NAME:NUMBER,NUMBER,...
 *
 * The moment is 'exec' (before the program starts), a step (in serial code before it), or STEP.THREAD (in
 * that thread's share, during that step). An event that does not succeed ends the program with status 77. */
#pragma once

#include <stdbool.h>

#define MAX_NUMBERS 96
#define BEFORE_EXEC (-2)
#define IN_SERIAL_CODE (-1)

struct event {
    int step, thread, count;
    char name[24];
    long numbers[MAX_NUMBERS];
};

struct action {
    const char *name;
    void (*run)(const struct event *event);
};

/* What a process can pass on to the program that it starts. The list ends with an entry that has no name. */
extern const struct action restrictions[];

/* Reads the next event from a list, and advances past it. */
bool event_read(const char **list, struct event *event);

/* Returns false if the actions do not include the event's. */
bool event_run(const struct event *event, const struct action *actions);

#define REQUIRE(condition) ((condition) ? (void)0 : event_fail(#condition))
_Noreturn void event_fail(const char *condition);
