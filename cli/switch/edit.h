/* Adds or removes a marked line in a text file, such as a shell profile. The file is replaced atomically. */
#ifndef REGUL_CLI_SWITCH_EDIT_H
#define REGUL_CLI_SWITCH_EDIT_H

/* Removes each line that ends with the mark, and then appends line unless that is NULL. Returns 0 or -errno.
 */
int edit_marked_line(const char *path, const char *mark, const char *line);

#endif
