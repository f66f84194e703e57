/* Loads each plug-in that it is given, keeps it loaded, and calls its main function. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*run)(void) = plugin ? dlsym(plugin, "main") : NULL;
        if (!run || run() != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
