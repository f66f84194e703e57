/* Writes a file that must never be seen half written. A link is followed and stays a link, a pipe or device
 * is written to, and a file that exists keeps its mode and owner. All return 0 or -errno. */
#ifndef REGUL_BASE_REPLACE_H
#define REGUL_BASE_REPLACE_H

#include <stddef.h>

/* Whether a file could be put at path. It changes nothing. */
int regul_can_replace(const char *path);

/* Puts the bytes at path, or leaves what was there whole. */
int regul_replace_file(const char *path, const char *bytes, size_t size);

/* The same for text, to which it adds a newline. */
int regul_replace_text(const char *path, const char *text);

#endif
