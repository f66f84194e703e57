/* The process ends with its last thread, so no thread of regul's may outlive the program's. */
#include <pthread.h>

#include "tests/cases/hosts/region.h"

static void *work(void *unused)
{
    run_case(checked_region);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}
