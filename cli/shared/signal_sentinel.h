/* A process that stands beside the program in regul's process group. No system call tells whether a signal
 * was sent to regul alone or to its whole group, where the program has it already; the witness gets only the
 * second kind. It also continues a stopped regul when someone continues the program alone. */
#ifndef REGUL_CLI_SHARED_SIGNAL_SENTINEL_H
#define REGUL_CLI_SHARED_SIGNAL_SENTINEL_H

#include <stdbool.h>
#include <sys/types.h>

struct sentinel {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Call it with every signal blocked. The program's words must be the last of regul's own arguments. */
void sentinel_start(struct sentinel *sentinel, pid_t program, char **words);

/* Whether the witness has had this signal too, since it was last asked. */
bool sentinel_saw(struct sentinel *sentinel, int number);

/* While it watches, it sends regul SIGCONT whenever the program is not stopped. */
void sentinel_watch(struct sentinel *sentinel, bool watching);

void sentinel_end(struct sentinel *sentinel);

#endif
