/* A thread is cancelled after its quick calls, but reaches no cancellation point. So it must go on, through
 * regions that are new too, and end with its own result. */
#include <pthread.h>

#include "tests/cases/hosts/region.h"

static void *work(void *result)
{
    for (int left = quick_calls(); left > 0; left--)
        checked_region(false);
    pthread_cancel(pthread_self());
    for (int team = 2; team <= 12; team += team < 4 ? 1 : 4) {
        omp_set_num_threads(team);
        for (int left = team < 4 ? 500 : 3; left > 0; left--)
            checked_region(left % 50 == 0);
    }
    return result;
}

int main(void)
{
    CHECK(omp_get_max_threads() > 1); /* libomp's own start has cancellation points */
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, work, &result) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == &result);
    puts("ok");
}
