/* A folded region begins to call a plugin that was opened since its last call. */
#include <dlfcn.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    static void (*run_in_order)(int *next, int size);
    int next = 0;
    if (awkward && !run_in_order) {
        void *plugin = dlopen(getenv("CASE_LIBRARY"), RTLD_LAZY);
        CHECK(plugin && (run_in_order = dlsym(plugin, "run_in_order")));
    }
#pragma omp parallel
    if (awkward)
        run_in_order(&next, 20);
    CHECK(next == (awkward ? 20 : 0));
}

int main(void)
{
    return run_case(call);
}
