/* Each share faults on a protected page, and its handler jumps back into that share. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

static _Thread_local sigjmp_buf recovery;

static void on_fault(int number)
{
    siglongjmp(recovery, number);
}

static void touch(volatile char *page)
{
    if (sigsetjmp(recovery, 1) == 0) {
#pragma omp barrier
        *page = 1;
        fail(__FILE__, __LINE__, "the page is protected");
    }
}

static void call(bool full)
{
    static char *page;
    if (full && !page) {
        page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        signal(SIGSEGV, on_fault);
    }
#pragma omp parallel
    if (full)
        touch(page);
}

int main(void)
{
    return run_case(call);
}
