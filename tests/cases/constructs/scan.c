/* Loops for which the runtime keeps memory: a scan, and a conditional lastprivate. */
#include "tests/cases/case.h"

#define SIZE 50

static int sums[SIZE], sum, found;

static void search(void)
{
#pragma omp for schedule(dynamic) lastprivate(conditional : found)
    for (int i = 0; i < SIZE; i++)
        if (i % 11 == 0)
            found = i;
}

static void call(bool full)
{
    sum = found = 0;
#pragma omp parallel
    if (full) {
#pragma omp for reduction(inscan, + : sum)
        for (int i = 0; i < SIZE; i++) {
            sum += i;
#pragma omp scan inclusive(sum)
            sums[i] = sum;
        }
        search();
    }
    for (int i = 0; full && i < SIZE; i++)
        CHECK(sums[i] == i * (i + 1) / 2 && found == 44);
}

int main(void)
{
    return run_case(call);
}
