/* Finds the libregul.so that belongs to this regul, and preloads it into the programs that regul starts. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* AddressSanitizer's runtime aborts unless it is the first library loaded, or has this option. */
#define LIBRARY_ASAN_OPTION "verify_asan_link_order=0"

/* Looks in ../lib from regul's own folder. Returns false after a message. */
bool library_find(char path[PATH_MAX]);

/* Whether LD_PRELOAD can hold the path: the loader splits it at spaces and colons, and expands '$'. */
bool library_path_is_plain(const char *path);

/* Writes the prefix and then the entries of an LD_PRELOAD list other than libregul.so, joined by colons.
 * If there are none, it writes nothing and returns false. */
bool library_write_others(FILE *out, const char *prefix, const char *list);

/* Adds the library to this process's LD_PRELOAD, replacing any other libregul.so, and through a link if its
 * path is not plain. It also adds LIBRARY_ASAN_OPTION to ASAN_OPTIONS. Returns false after a message. */
bool library_preload(const char *path);
