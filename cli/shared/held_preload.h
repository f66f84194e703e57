/* Keeps the libraries in LD_PRELOAD out of a command that only runs a program, since they are meant for that
 * program. A profiler would otherwise start in regul first, claim its output file, start its timer and change
 * the environment.
 *
 * Before any library's constructor runs, regul executes itself again with LD_PRELOAD under another name. The
 * new image gives the variable its name back, so the rest of regul sees the environment that the user set. */
#pragma once

/* If this variable is set, regul's own process keeps the libraries. */
#define PRELOAD_SELF_VARIABLE "REGUL_PRELOAD_SELF"

/* Call it before libc and the other libraries are initialized. It allocates nothing, and may not return. */
void held_preload_start(char **argv, char **environment);
