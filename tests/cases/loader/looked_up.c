/* The program looks a query up with dlsym on the runtime's own handle, as ctypes does, which would bypass
 * regul. */
#include <dlfcn.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    static int (*thread_num)(void);
    if (full && !thread_num) {
        void *runtime = dlopen("libomp.so.5", RTLD_LAZY | RTLD_NOLOAD);
        runtime = runtime ? runtime : dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
        CHECK(runtime && (thread_num = dlsym(runtime, "omp_get_thread_num")));
    }
#pragma omp parallel
    if (full)
        CHECK(thread_num() == omp_get_thread_num());
}

int main(void)
{
    return run_case(call);
}
