/* "run_plugins lazy|now|deep-lazy|deep-now PLUGIN MODE..." opens programs that were built as shared
 * libraries, and then calls the main function of each with its mode. Built with OpenMP, it first runs a
 * region of its own. */
#include <dlfcn.h>
#include <string.h>

#include "tests/cases/case.h"

#define MAX_PLUGINS 4

int main(int argc, char **argv)
{
    int (*mains[MAX_PLUGINS])(int, char **), plugins = argc / 2 - 1;
    CHECK(argc % 2 == 0 && plugins >= 1 && plugins <= MAX_PLUGINS);
#ifdef _OPENMP
    int team = 0;
#pragma omp parallel
    count(&team);
    CHECK(team == omp_get_max_threads());
#endif
    int flags =
        (strstr(argv[1], "now") ? RTLD_NOW : RTLD_LAZY) | (strstr(argv[1], "deep") ? RTLD_DEEPBIND : 0);
    for (int i = 0; i < plugins; i++) {
        void *plugin = dlopen(argv[2 + 2 * i], flags);
        CHECK(plugin);
        mains[i] = dlsym(plugin, "main");
        CHECK(mains[i]);
    }
    for (int i = 0; i < plugins; i++)
        CHECK(mains[i](2, &argv[2 + 2 * i]) == 0);
}
