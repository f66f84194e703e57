/* Several threads start the same region at once. They then end, and new threads do the same. */
#include <pthread.h>

#include "tests/cases/hosts/region.h"

#define THREADS 3

static void *work(void *unused)
{
    for (int left = quick_calls() / 6 + 3; left > 0; left--)
        checked_region(left <= 3);
    return unused;
}

int main(void)
{
    for (int generation = 0; generation < 2; generation++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
    puts("ok");
}
