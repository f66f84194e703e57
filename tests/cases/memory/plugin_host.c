/* Calls the main function of a plug-in twice, and unloads it in between. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int round = 0; round < 2 && argc > 1; round++) {
        void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        int (*run)(void) = plugin ? dlsym(plugin, "main") : NULL;
        if (!run || run() != 0 || dlclose(plugin) != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
