#include "cli/shared/library.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/hash.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"

#define LIBRARY_NAME "libregul.so"

bool library_find(char path[PATH_MAX])
{
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix)) {
        regul_message("cannot find regul's own folder: %s. Is /proc mounted?", strerror(errno));
        return false;
    }
    for (int level = 0; level < 2 && strchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    errno = ENAMETOOLONG;
    if (snprintf(path, PATH_MAX, "%s/lib/" LIBRARY_NAME, prefix) < PATH_MAX && access(path, R_OK) == 0)
        return true;
    regul_message("cannot read %s: %s. Run 'make' or 'make install' again.", path, strerror(errno));
    return false;
}

bool library_path_is_plain(const char *path)
{
    return !strpbrk(path, " :$");
}

/* Makes a symbolic link with a plain path to the library, in a folder that no other user can write. The link
 * is never removed, because the program's children may outlive the run. */
static bool make_link(const char *path, char link[PATH_MAX])
{
    char folder[PATH_MAX], target[PATH_MAX];
    if (!regul_make_runtime_folder() || regul_path(folder, sizeof folder, REGUL_USER_RUNTIME, NULL) < 0)
        return false;
    if (snprintf(link, PATH_MAX, "%s/%016" PRIx64 "/" LIBRARY_NAME, folder, regul_hash_string(path)) >=
            PATH_MAX ||
        !library_path_is_plain(link) || regul_make_parents(link, 0700) < 0)
        return false;
    return (symlink(path, link) == 0 || errno == EEXIST) && realpath(link, target) &&
           realpath(path, folder) && strcmp(target, folder) == 0;
}

bool library_write_others(FILE *out, const char *prefix, const char *list)
{
    bool any = false;
    for (size_t length; list && *(list += strspn(list, " :")); list += length) {
        length = strcspn(list, " :");
        const char *slash = memrchr(list, '/', length), *name = slash ? slash + 1 : list;
        if (strncmp(name, LIBRARY_NAME, strlen(LIBRARY_NAME)) == 0)
            continue;
        fprintf(out, "%s%.*s", any ? ":" : prefix, (int)length, list);
        any = true;
    }
    return any;
}

/* The library goes last, so that an allocator or a sanitizer that must be first stays first. */
static bool add_to_preload(const char *path)
{
    char *list = NULL;
    size_t size;
    FILE *out = open_memstream(&list, &size);
    if (!out)
        return false;
    if (library_write_others(out, "", getenv("LD_PRELOAD")))
        fputc(':', out);
    fputs(path, out);
    bool added = fclose(out) == 0 && setenv("LD_PRELOAD", list, 1) == 0;
    free(list);
    return added;
}

/* The user's own options follow this one, so they override it. */
static bool add_asan_option(void)
{
    static const char option[] = LIBRARY_ASAN_OPTION;
    const char *options = getenv("ASAN_OPTIONS");
    if (!options || !*options)
        return setenv("ASAN_OPTIONS", option, 1) == 0;
    char *joined;
    if (asprintf(&joined, "%s:%s", option, options) < 0)
        return false;
    bool set = strstr(options, option) || setenv("ASAN_OPTIONS", joined, 1) == 0;
    free(joined);
    return set;
}

bool library_preload(const char *path)
{
    char link[PATH_MAX];
    bool plain = library_path_is_plain(path);
    if (!plain && !make_link(path, link)) {
        regul_message("cannot preload %s: its path has a space, ':' or '$', and no link to it could be made. "
                      "Move regul, or set XDG_RUNTIME_DIR to a private folder with a plain name.",
                      path);
        return false;
    }
    if (add_to_preload(plain ? path : link) && add_asan_option())
        return true;
    regul_message("cannot set LD_PRELOAD: %s", strerror(errno));
    return false;
}
