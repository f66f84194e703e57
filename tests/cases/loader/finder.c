/* A library that opens $CASE_LIBRARY and looks a symbol up there, so that the program itself need not
 * import dlopen. */
#include <dlfcn.h>
#include <stdlib.h>

void *find_in_library(const char *name)
{
    void *library = dlopen(getenv("CASE_LIBRARY"), RTLD_LAZY | (getenv("CASE_DEEP") ? RTLD_DEEPBIND : 0));
    return library ? dlsym(library, name) : NULL;
}
