/* Two sections, and then two iterations of a dynamic loop, need each other to finish. */
#include <semaphore.h>

#include "tests/cases/case.h"

static sem_t ready[2];

static void exchange(int side)
{
    sem_post(&ready[side]);
    CHECK(sem_wait(&ready[1 - side]) == 0);
}

static void call(bool full)
{
    static int turn;
    bool sections = full && turn++ % 2;
    sem_init(&ready[0], 0, 0);
    sem_init(&ready[1], 0, 0);
#pragma omp parallel
    if (sections) {
#pragma omp sections
        {
            exchange(0);
#pragma omp section
            exchange(1);
        }
    } else if (full) {
#pragma omp for schedule(monotonic : dynamic)
        for (int side = 0; side < 2; side++)
            exchange(side);
    }
}

int main(void)
{
    return run_case(call);
}
