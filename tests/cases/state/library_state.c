/* The region calls a library with per-thread state, which is opened only at the first full call. */
#include "tests/cases/case.h"

void *find_in_library(const char *name);

static void call(bool full)
{
    static long (*add_to_total)(long), calls;
    if (full && !add_to_total)
        CHECK((add_to_total = find_in_library("add_to_total")));
    calls += add_to_total != NULL;
#pragma omp parallel
    if (add_to_total) {
        long amount = omp_get_thread_num() + 1;
        CHECK(add_to_total(amount) == calls * amount);
    }
}

int main(void)
{
    return run_case(call);
}
