/* The body of 'regul run', for commands that run a program with something of their own beside it. */
#ifndef REGUL_CLI_RUN_RUN_H
#define REGUL_CLI_RUN_RUN_H

#include <stdbool.h>

struct run_hooks {
    /* Just before the program starts: the run directory is claimed, and the library is in LD_PRELOAD. It
     * returns false after a message. */
    bool (*begin)(void *context);
    /* Whenever begin has succeeded. Ran says that the program started. */
    void (*end)(void *context, bool ran);
    void *context;
};

/* Returns the exit status. The hooks may be NULL. */
int run_with(int argc, char **argv, const struct run_hooks *hooks);

#endif
