/* The first region starts on a thread with the smallest stack that there is. */
#include <limits.h>
#include <pthread.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    int threads = 0;
#pragma omp parallel
    count(&threads);
    CHECK(!awkward || threads == omp_get_max_threads());
}

static void *cramped(void *unused)
{
    call(false);
    call(true);
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, cramped, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return run_case(call);
}
