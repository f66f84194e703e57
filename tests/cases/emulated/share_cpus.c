/* For each byte of its input, calls one region CALLS times. It then prints a line for each call, with the
 * CPU on which each share ran. */
#include "tests/cases/thread/placement.h"

#define CALLS 30

static int cpus[MAX_TEAM], arrivals[MAX_TEAM];
static __thread int own_number = -1;

static void call(int team)
{
#pragma omp parallel
    {
        int me = omp_get_thread_num();
        CHECK(omp_get_num_threads() == team && (own_number < 0 || own_number == me));
        own_number = me;
        count(&arrivals[me]);
#pragma omp barrier
        CHECK(arrivals[(me + 1) % team] == 1);
        cpus[me] = real_cpu();
    }
    CHECK(check_and_clear(arrivals, team, 1));
}

int main(void)
{
    int team = omp_get_max_threads();
    CHECK(team <= MAX_TEAM);
    while (getchar() != EOF) {
        static int seen[CALLS][MAX_TEAM];
        for (int i = 0; i < CALLS; i++) {
            call(team);
            memcpy(seen[i], cpus, sizeof cpus);
        }
        for (int i = 0; i < CALLS; i++)
            for (int number = 0; number < team; number++)
                printf("%d%c", seen[i][number], number + 1 < team ? ' ' : '\n');
        fflush(stdout);
    }
}
