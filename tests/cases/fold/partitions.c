/* Prints two things that OpenMP leaves to the runtime, and that programs rely on anyway: which thread gets
 * which iteration of a static loop, and how libomp's reduction tree rounds a sum. A static loop with the
 * simd modifier and a chunk size is left out, because LLVM 14 runs some of its iterations twice. */
#include <omp.h>
#include <stdio.h>

#define MAX_SIZE 70
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define OWNERS(row, type, ...)                                                                               \
    PRAGMA(omp __VA_ARGS__ lastprivate(last) nowait)                                                         \
    for (type i = 0; i < (type)size; i++)                                                                    \
    owners[row][last = (int)i] = (char)('a' + omp_get_thread_num())

static void print_owners(int size, int chunk)
{
    char owners[5][MAX_SIZE + 1] = {{0}};
    int last = -1;
#pragma omp parallel
    {
        OWNERS(0, int, for schedule(static));
        OWNERS(1, unsigned, for schedule(static, chunk));
        OWNERS(2, long, for schedule(static, 1000));
        OWNERS(3, int, for schedule(runtime));
        OWNERS(4, unsigned long, for schedule(runtime));
    }
    for (int row = 0; row < 5; row++)
        printf("%s ", owners[row]);
    printf("%d\n", size ? last : 0);
}

static void print_sums(void)
{
    float outer = 0, inner = 0;
#pragma omp parallel reduction(+ : outer)
    {
#pragma omp for schedule(static) reduction(+ : inner)
        for (int i = 1; i < MAX_SIZE; i++)
            inner += (float)(i % 2 ? i * i : -i) / 7;
        for (int i = 0; i <= omp_get_thread_num(); i++)
            outer = outer * -3.7F + 1 / (float)(i + 3);
    }
    printf("%a %a\n", outer, inner);
}

/* With an argument it prints the sums, whose order is fixed only in libomp's teams of five or more. */
int main(int argc, char **argv)
{
    (void)argv;
    for (int size = 0; size <= MAX_SIZE; size += 1 + size / 12)
        argc > 1 ? print_sums() : print_owners(size, 1 + size % 5);
}
