/* Opens CASE_LIBRARY for a case, whose own import of dlopen would bar carry from the start. */
#include <dlfcn.h>
#include <stdlib.h>

void *find_in_library(const char *name)
{
    void *library = dlopen(getenv("CASE_LIBRARY"), RTLD_LAZY | (getenv("CASE_DEEP") ? RTLD_DEEPBIND : 0));
    return library ? dlsym(library, name) : NULL;
}
