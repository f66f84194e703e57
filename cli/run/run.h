/* The body of 'regul run', for other commands that add their own work before and after the program. */
#pragma once

#include <stdbool.h>

struct run_hooks {
    /* Called just before the program starts, when the run directory is claimed and the library is in
     * LD_PRELOAD. Returns false after a message. */
    bool (*begin)(void *context);
    /* Called afterwards if begin succeeded. ran is false if the program could not be started. */
    void (*end)(void *context, bool ran);
    void *context;
};

/* Takes the arguments of 'regul run', and returns the exit status. hooks may be NULL. */
int run_with(int argc, char **argv, const struct run_hooks *hooks);
