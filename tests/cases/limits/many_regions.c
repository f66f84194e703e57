/* 100,000 distinct regions, each a jump to one body. The second half must need no more memory. */
#include "tests/cases/limits/memory.h"

#define REGIONS 100000
#ifdef __aarch64__
#define JUMP "b"
#else
#define JUMP "jmp"
#endif

__asm__(".pushsection .text\n.balign 16\nentries:\n.rept 100000\n" JUMP
        " body\n.balign 16\n.endr\n.popsection");
extern const char entries[][16] __attribute__((visibility("hidden")));

void GOMP_parallel(const void *body, void *data, unsigned team, unsigned flags);

__attribute__((used)) static void body(int *runs)
{
    count(runs);
}

int main(void)
{
    int runs = 0;
    struct memory start = memory_now(), half = start;
    for (int i = 0; i < REGIONS; i++) {
        GOMP_parallel(entries[i], &runs, 0, 0);
        if (i == REGIONS / 2)
            half = memory_now();
    }
    long end_kb = memory_now().resident_kb;
    CHECK(runs == REGIONS * omp_get_max_threads());
    CHECK(end_kb - half.resident_kb < 2048 && end_kb - start.resident_kb < 32768);
    puts("ok");
}
