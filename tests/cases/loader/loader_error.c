/* The loader's error, and the text that dlerror has returned, outlast the program's first OpenMP calls. */
#include <dlfcn.h>
#include <string.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    int seen[MAX_TEAM] = {0};
    CHECK(!full || !dlopen("libabsent.so", RTLD_NOW));
#pragma omp parallel
    count(&seen[omp_get_thread_num()]);
    const char *error = dlerror();
    CHECK(full ? error && strstr(error, "libabsent.so") : !error);
}

int main(void)
{
    CHECK(!dlopen("libfirst.so", RTLD_NOW));
    const char *first = dlerror();
    CHECK(omp_get_max_threads() > 0 && strncmp(first, "libfirst.so", strlen("libfirst.so")) == 0);
    call(true);
    return run_case(call);
}
