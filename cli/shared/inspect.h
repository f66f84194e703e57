/* Tells from a program's file why the library cannot have got into it. */
#ifndef REGUL_CLI_SHARED_INSPECT_H
#define REGUL_CLI_SHARED_INSPECT_H

#include <limits.h>
#include <stdbool.h>

/* Finds a program as execvp does. */
bool inspect_find(const char *name, char path[PATH_MAX]);

/* Returns words that follow the program's name, such as "is linked statically", or NULL. */
const char *inspect_obstacle(const char *path);

#endif
