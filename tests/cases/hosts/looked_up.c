/* The program finds a query in its runtime's own handle, as ctypes does, and so passes regul by. */
#include <dlfcn.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    static int (*thread_num)(void);
    if (awkward && !thread_num) {
        void *runtime = dlopen("libomp.so.5", RTLD_LAZY | RTLD_NOLOAD);
        runtime = runtime ? runtime : dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
        CHECK(runtime && (thread_num = dlsym(runtime, "omp_get_thread_num")));
    }
#pragma omp parallel
    if (awkward)
        CHECK(thread_num() == omp_get_thread_num());
}

int main(void)
{
    return run_case(call);
}
