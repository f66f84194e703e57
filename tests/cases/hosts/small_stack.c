/* The first region starts on a thread with the smallest stack that there is. */
#include <limits.h>
#include <pthread.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    int threads = 0;
#pragma omp parallel
    count(&threads);
    CHECK(!full || threads == omp_get_max_threads());
}

static void *run_on_small_stack(void *unused)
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
    CHECK(pthread_create(&thread, &attributes, run_on_small_stack, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
    return run_case(call);
}
