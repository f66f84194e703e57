/* Where regul's files live: the user's follow the XDG variables, and the system's lie below REGUL_ROOT. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum regul_folder {
    REGUL_USER_CONFIG,    /* $XDG_CONFIG_HOME/regul */
    REGUL_USER_DATA,      /* $XDG_DATA_HOME/regul */
    REGUL_USER_STATE,     /* $XDG_STATE_HOME/regul */
    REGUL_USER_CACHE,     /* $XDG_CACHE_HOME/regul */
    REGUL_USER_RUNTIME,   /* $XDG_RUNTIME_DIR/regul, or /tmp/regul-UID, whose owner the caller must check */
    REGUL_SYSTEM_CONFIG,  /* /etc/regul */
    REGUL_SYSTEM_STATE,   /* /var/lib/regul */
    REGUL_SYSTEM_RUNTIME, /* /run/regul */
};

/* The folder that stands for "/" in the system's paths: $REGUL_ROOT, or "". */
const char *regul_root(void);

/* Writes the path of name in a folder, or of the folder if name is NULL. It touches no file.
 * Returns 0, -ENOENT if the user has no home, or -ENAMETOOLONG. */
int regul_path(char *path, size_t size, enum regul_folder folder, const char *name);

/* Creates REGUL_USER_RUNTIME if it is missing. Returns whether it is a folder that no other user can write.
 */
bool regul_make_runtime_folder(void);

/* Creates the missing folders above path, with the given mode. Returns 0 or -errno. */
int regul_make_parents(const char *path, unsigned mode);
