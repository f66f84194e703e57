/* Changes to small text files that a crash or a full disk cannot leave half done. Each returns 0 or -errno.
 */
#ifndef REGUL_CLI_EDIT_H
#define REGUL_CLI_EDIT_H

#include <stddef.h>

/* Creates or replaces a file. One that exists keeps its mode and owner, and a link to it stays a link. */
int edit_replace(const char *path, const char *text, size_t size);

/* Removes each line that ends with the mark, and then appends line unless that is NULL. */
int edit_marked_line(const char *path, const char *mark, const char *line);

#endif
