#include "libregul/base/bundled.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the path, to be freed, or NULL. This code is either in a program in bin/ or in lib/libregul.so,
 * which may have been preloaded through a symbolic link. */
static char *bundled_path(const char *soname)
{
    Dl_info info;
    bool in_library = dladdr((const void *)bundled_path, &info) && strstr(info.dli_fname, "libregul");
    char *own = realpath(in_library ? info.dli_fname : "/proc/self/exe", NULL), *path = NULL;
    if (own &&
        asprintf(&path, "%.*s../lib/regul/bundled/%s.regul", (int)(basename(own) - own), own, soname) < 0)
        path = NULL;
    free(own);
    return path;
}

void *regul_bundled_open(const char *soname)
{
    char *path = bundled_path(soname);
    void *library = NULL;
    if (path && access(path, R_OK) == 0 && !(library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD)))
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    free(path);
    return library ? library : dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
}
