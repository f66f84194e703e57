/* A seccomp filter cannot be read, so the only way to learn whether it kills a process for a system call is
 * to make that call. This module does so in a child process. */
#pragma once

#include <stdbool.h>

/* Runs the function in a child that the program's wait calls and signal handlers do not see. Returns whether
 * the function returned. It must take no lock, since the child has only one of the threads. */
bool filter_probe_survives(void (*function)(void));

/* Each makes the system calls that one of regul's tasks needs, with arguments that have no effect. */
void filter_probe_regulating(void);
void filter_probe_recording(void);
void filter_probe_counting(void);
