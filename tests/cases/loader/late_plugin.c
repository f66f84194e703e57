/* A folded region begins to call a plugin that was opened since its last call. */
#include "tests/cases/case.h"

void *find_in_library(const char *name);

static void call(bool full)
{
    static void (*run_in_order)(int *next, int size);
    int next = 0;
    if (full && !run_in_order)
        CHECK((run_in_order = find_in_library("run_in_order")));
#pragma omp parallel
    if (full)
        run_in_order(&next, 20);
    CHECK(next == (full ? 20 : 0));
}

int main(void)
{
    return run_case(call);
}
