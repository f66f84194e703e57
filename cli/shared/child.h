/* Runs a program as regul's child, transparently: the program stays in regul's process group and inherits
 * regul's descriptors, signal mask and dispositions, and regul's caller sees it stop and exit. Call these
 * functions from the main thread, in the order in which they are declared. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    sigset_t inherited_mask;
    struct sigaction inherited_sigchld;
    pid_t pid;
    int status;       /* as waitpid gives it */
    bool interrupted; /* regul or the program got a signal for which child_is_interrupt holds */
};

/* Saves the signal state that regul inherited. Call it before opening a file or starting a process. */
void child_prepare(struct child *child);

/* Executes the program in regul's own process, with the inherited signal state, in place of all that follows.
 * It returns only if that fails: EXIT_CANNOT_RUN or EXIT_NOT_FOUND, after a message. */
int child_replace(struct child *child, char **words);

/* Starts the program, and leaves every signal blocked. Returns 0, or regul's exit status after a message. */
int child_start(struct child *child, char **words);

/* Forwards signals until the program ends, and stops regul while the program is stopped. It first closes the
 * inherited descriptors, except standard error. It leaves only SIGTSTP unblocked. */
void child_wait(struct child *child, char **words);

/* Discards pending signals and restores the inherited mask, except that SIGPIPE and SIGXFSZ stay blocked. */
void child_release_signals(const struct child *child);

/* Returns the program's exit status, or kills regul with the signal that killed the program. */
int child_exit_status(int status);

/* Whether this is SIGINT, SIGTERM, SIGHUP or SIGQUIT, and is not ignored as under nohup. Call it any time. */
bool child_is_interrupt(int number);
