/* A wavefront, in which each cell waits for two others. libgomp spins for them and never sleeps. */
#include "tests/cases/case.h"

#define SIZE 6

static void call(bool full)
{
    int paths[SIZE][SIZE] = {{0}};
#pragma omp parallel
    if (full) {
#pragma omp for ordered(2) schedule(static, 1)
        for (int i = 0; i < SIZE; i++) {
            for (int j = 0; j < SIZE; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
                paths[i][j] = i && j ? paths[i - 1][j] + paths[i][j - 1] : 1;
#pragma omp ordered depend(source)
            }
        }
    }
    CHECK(paths[SIZE - 1][SIZE - 1] == (full ? 252 : 0));
}

int main(void)
{
    return run_case(call);
}
