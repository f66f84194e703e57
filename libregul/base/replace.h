/* Replaces a file atomically. A symbolic link is followed and kept, a pipe or a device is written to
 * directly, and an existing file keeps its mode and owner. All functions return 0 or -errno. */
#pragma once

#include <stddef.h>

/* Checks that a file could be written at path. It changes nothing. */
int regul_can_replace(const char *path);

/* On failure the old file is unchanged. */
int regul_replace_file(const char *path, const char *bytes, size_t size);

/* The same for text, to which it adds a newline. */
int regul_replace_text(const char *path, const char *text);
