#include "libregul/base/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *variable; /* none for the system's folders */
    const char *fallback; /* below the home, or below the root */
} folders[] = {
    [REGUL_USER_CONFIG] = {"XDG_CONFIG_HOME", "/.config"},
    [REGUL_USER_DATA] = {"XDG_DATA_HOME", "/.local/share"},
    [REGUL_USER_STATE] = {"XDG_STATE_HOME", "/.local/state"},
    [REGUL_USER_CACHE] = {"XDG_CACHE_HOME", "/.cache"},
    [REGUL_USER_RUNTIME] = {"XDG_RUNTIME_DIR", NULL},
    [REGUL_SYSTEM_CONFIG] = {NULL, "/etc"},
    [REGUL_SYSTEM_STATE] = {NULL, "/var/lib"},
    [REGUL_SYSTEM_RUNTIME] = {NULL, "/run"},
};

/* The XDG specification says to ignore a relative path. */
static const char *absolute_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

const char *regul_root(void)
{
    const char *root = secure_getenv("REGUL_ROOT");
    return root ? root : "";
}

int regul_path(char *path, size_t size, enum regul_folder folder, const char *name)
{
    const char *variable = folders[folder].variable;
    const char *fallback = folders[folder].fallback;
    const char *base = variable ? absolute_variable(variable) : NULL;
    size_t length;
    if (base) {
        length = snprintf(path, size, "%s/regul", base);
    } else if (!fallback) {
        length = snprintf(path, size, "/tmp/regul-%u", (unsigned)geteuid());
    } else {
        base = variable ? absolute_variable("HOME") : regul_root();
        if (!base)
            return -ENOENT;
        length = snprintf(path, size, "%s%s/regul", base, fallback);
    }
    if (name && length < size)
        length += snprintf(path + length, size - length, "/%s", name);
    return length < size ? 0 : -ENAMETOOLONG;
}

int regul_make_parents(const char *path, unsigned mode)
{
    char parent[PATH_MAX];
    if (snprintf(parent, sizeof parent, "%s", path) >= (int)sizeof parent)
        return -ENAMETOOLONG;
    for (char *slash = strchr(parent + (parent[0] == '/'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(parent, mode) < 0 && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return 0;
}

bool regul_make_runtime_folder(void)
{
    char folder[PATH_MAX];
    struct stat status;
    return regul_path(folder, sizeof folder, REGUL_USER_RUNTIME, NULL) == 0 &&
           (mkdir(folder, 0700) == 0 || errno == EEXIST) && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}
