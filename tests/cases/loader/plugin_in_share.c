/* The shares themselves open a plugin and call it, in the middle of a call. */
#include <dlfcn.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    int next = 0;
#pragma omp parallel
    if (full) {
        void *plugin = dlopen(getenv("CASE_LIBRARY"), RTLD_LAZY);
        CHECK(plugin);
        void (*run_in_order)(int *next, int size) = dlsym(plugin, "run_in_order");
        run_in_order(&next, 20);
    }
    CHECK(next == (full ? 20 : 0));
}

int main(void)
{
    return run_case(call);
}
