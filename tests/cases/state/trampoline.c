/* GCC calls a nested function through code that it writes on the stack of the share. */
#include "tests/cases/case.h"

__attribute__((noinline)) static int apply(int (*volatile function)(void))
{
    return function();
}

static void check_closure(int me)
{
#ifdef __clang__ /* which has no nested functions, but reads this file for clang-tidy */
    CHECK(apply(omp_get_thread_num) == me);
#else
    int closure(void)
    {
        return me;
    }
    CHECK(apply(closure) == omp_get_thread_num());
#endif
}

static void call(bool full)
{
#pragma omp parallel
    if (full)
        check_closure(omp_get_thread_num());
}

int main(void)
{
    return run_case(call);
}
