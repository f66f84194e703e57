/* Prints libomp's block time at the start, within an inactive region after a team has run there, and after a
 * further team that is too large for regul. A folded region comes first. */
#include <omp.h>
#include <stdio.h>

#define UNREGULATED_TEAM 1025

static void run_team(int size)
{
#pragma omp parallel num_threads(size)
    __asm__ volatile("");
}

int main(void)
{
    int first = kmp_get_blocktime(), within = 0;
    run_team(2);
#pragma omp parallel if (0)
    {
        run_team(2);
        within = kmp_get_blocktime();
    }
    run_team(UNREGULATED_TEAM);
    printf("%d %d %d\n", first, within, kmp_get_blocktime());
}
