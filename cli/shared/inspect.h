/* Examines a program's file, to explain why it did not start or why libregul.so was not preloaded into it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Finds a program as execvp does. */
bool inspect_find(const char *name, char path[PATH_MAX]);

/* Returns why preloading fails, as a phrase to follow the name ("is linked statically"), or NULL. */
const char *inspect_obstacle(const char *path);
