/* A helper process in regul's process group that tells how a signal was addressed. regul must forward a
 * signal that was sent to it alone, but not one that was sent to the group, which the program already has. No
 * system call tells the two apart, but the sentinel receives only the second kind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct sentinel {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Call it with every signal blocked. words must end with the last string of regul's own argv, because the
 * sentinel overwrites its copy of that memory to change its command line. */
void sentinel_start(struct sentinel *sentinel, pid_t program, char **words);

/* Whether the sentinel has received this signal too, since the last call for it. If so, and it is a standard
 * signal, this also consumes any repeat of it that is pending in regul. */
bool sentinel_saw(struct sentinel *sentinel, int number);

/* While watching, the sentinel sends regul SIGCONT if the program is not stopped. This wakes a stopped regul
 * when someone continues only the program. */
void sentinel_watch(struct sentinel *sentinel, bool watching);

void sentinel_end(struct sentinel *sentinel);
