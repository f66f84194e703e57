/* Parent and child both go on with regions. In the child a new thread starts them, because libgomp would wait
 * for the forking thread's workers, which are gone. */
#include <pthread.h>

#include "tests/cases/hosts/child.h"
#include "tests/cases/hosts/region.h"

static void *work(void *unused)
{
    make_calls(checked_region);
    int arrived = 0;
#pragma omp parallel /* if this is carried, only a monitor thread in this process can unblock it */
    for (count(&arrived); __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < omp_get_num_threads();)
        usleep(100);
    return unused;
}

int main(void)
{
    work(NULL);
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
        exit(7);
    }
    check_child(child, 7);
    return run_case(checked_region);
}
