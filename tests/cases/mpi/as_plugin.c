/* as_plugin LIBRARY [ARGUMENT]...: runs a program that was built as a library. Its MPI then stays out of the
 * global scope, as in a Python module. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
    if (!run)
        errx(1, "%s", dlerror());
    return run(argc - 1, argv + 1);
}
