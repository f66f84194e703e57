/* What libregul.so offers a library of MPI wrappers for recording. Both must come from the same build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libregul/store/live.h"

struct regul_recorder {
    bool traced;
    const char *folder; /* the run directory */

    /* Begins a call. Returns 0 if it is not recorded, and otherwise a value to pass to leave. */
    int (*enter)(const char *name, enum live_role role, const void *return_address);
    void (*leave)(int entered, int64_t sent_bytes, int64_t received_bytes);

    /* Adds an event to the open call, at its entry or at the present time. */
    void (*event)(enum live_event_type type, live_ref communicator, const struct live_message *message,
                  bool at_entry);

    /* Copies a record into the live file. Returns 0 if there is no room. */
    live_ref (*keep)(enum live_type type, const void *record, size_t size);

    struct live_process *(*process)(void); /* NULL if nothing can be recorded */
    void (*note)(const char *sentence);
};
