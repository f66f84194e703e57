/* Workers use nearly all of OMP_STACKSIZE=64M, and the first thread most of its own 8 MB. */
#include "tests/cases/case.h"

#define STRIDE (1 << 20)
#define SPARE (24 << 10) /* for thread-local data and the runtime's frames */

__attribute__((noinline)) static void use_stack(size_t size, char mark)
{
    volatile char frame[size];
    frame[0] = mark;
    for (size_t at = size; at >= STRIDE; at -= STRIDE)
        frame[at - 1] = mark;
#pragma omp barrier
    for (size_t at = size; at >= STRIDE; at -= STRIDE)
        CHECK(frame[at - 1] == mark);
}

static void call(bool full)
{
#pragma omp parallel
    if (full)
        use_stack(omp_get_thread_num() ? (64 << 20) - SPARE : 6 << 20, (char)omp_get_thread_num());
}

int main(void)
{
    return run_case(call);
}
