/* Starts reguld or another program, detached from the caller's terminal, signals and descriptors. */
#pragma once

#include <signal.h>
#include <sys/types.h>

/* The child has a session of its own, and fds[i] as its descriptor i, with /dev/null for a negative one.
 * It starts with the given signals blocked, or with none. Returns its pid, or -errno. */
pid_t regul_spawn(const char *program, char *const *argv, char *const *environment, const int *fds, int count,
                  const sigset_t *blocked);

/* Likewise for reguld, with the caller's environment, less LD_PRELOAD and NOTIFY_SOCKET. */
pid_t regul_spawn_daemon(char *const *argv, const int *fds, int count, const sigset_t *blocked);
