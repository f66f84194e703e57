/* Quotes and splits words in the way that sh, systemd and sshd have in common. */
#pragma once

#include <limits.h>

#define WORDS_QUOTED_BYTES (4 * PATH_MAX)

/* Escape a path for use between a shell's single quotes, or between the double quotes of systemd and sshd.
 * Each returns quoted. */
const char *words_escape_single(char quoted[WORDS_QUOTED_BYTES], const char *path);
const char *words_escape_double(char quoted[WORDS_QUOTED_BYTES], const char *path);

/* Unquotes the next word in place, and moves the cursor past it. Words end at white space or ';'. Returns
 * NULL at the end of the text or at a comment. */
char *words_next(char **cursor);
