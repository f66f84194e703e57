/* What 'regul run' does for --out, before and after the program. */
#pragma once

#include "cli/run/summary.h"
#include "cli/shared/child.h"
#include "libregul/sys/launcher.h"

struct run_recording {
    struct regul_launcher launch;
    const char *folder; /* as the user named it, or NULL if this regul records nothing */
    bool made_folder;
};

/* Checks the recording's variables, and claims the directory. Exits after a message on failure. */
void run_recording_begin(struct run_recording *recording);

/* Undoes run_recording_begin, when the program could not be started. */
void run_recording_cancel(const struct run_recording *recording);

/* Completes this rank's files. A failure gets a message, but does not change the exit status. */
void run_recording_end(const struct run_recording *recording, const struct child *child, char **words,
                       const struct run_outcome *outcome, bool verbose);
