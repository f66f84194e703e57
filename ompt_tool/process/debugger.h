/* Notices tools that watch the program's system calls and signals. */
#pragma once

#include <stdbool.h>

/* Whether a debugger or strace is attached, or the program runs under a tool like Valgrind. */
bool debugger_is_present(void);
