/* Runs the program as regul's child, so that neither it nor regul's caller notices regul between them. The
 * program stays in regul's process group, and inherits what regul inherited. */
#ifndef REGUL_CLI_SHARED_CHILD_H
#define REGUL_CLI_SHARED_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    sigset_t inherited_mask;
    struct sigaction inherited_sigchld;
    pid_t pid;
    int status;       /* as waitpid gives it */
    bool interrupted; /* somebody asked regul or the program to end */
};

/* Notes what regul inherited. Call it before opening a file or starting a process. */
void child_prepare(struct child *child);

/* Starts the program, and leaves every signal blocked. Returns 0, or regul's exit status after a message. */
int child_start(struct child *child, char **words);

/* Passes signals, stops and continuations on until the program ends. Afterwards regul can be stopped again.
 */
void child_wait(struct child *child, char **words);

/* Lets new signals end regul again, but not a broken pipe or a file size limit. */
void child_release_signals(const struct child *child);

/* Returns the program's exit status, or dies of the signal that it died of. */
int child_imitate(int status);

#endif
