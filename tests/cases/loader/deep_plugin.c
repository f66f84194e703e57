/* A folded region begins to call a plugin that was opened with RTLD_DEEPBIND, whose OpenMP calls would
 * therefore bypass regul. */
#include "tests/cases/case.h"

void *find_in_library(const char *name);

static void call(bool full)
{
    static int (*thread_num)(void);
    if (full && !thread_num)
        CHECK((thread_num = find_in_library("plugin_thread_num")));
#pragma omp parallel
    if (full)
        CHECK(thread_num() == omp_get_thread_num());
}

int main(void)
{
    return run_case(call);
}
