/* Opens CASE_LIBRARY for a case, whose own import of dlopen would bar carry from the start. */
#include <dlfcn.h>
#include <stdlib.h>

void *find_in_library(const char *name)
{
    void *library = dlopen(getenv("CASE_LIBRARY"), RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}
