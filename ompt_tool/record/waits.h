/* The detours that record the runtimes' barriers, locks and tasks, and a few other calls. */
#pragma once

struct record_detour {
    const char *name;
    void *function;
    void **target; /* where it passes the call on, or NULL if it does not */
};

/* The last has no name. */
extern const struct record_detour record_detours[];
