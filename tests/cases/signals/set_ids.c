/* The C library applies setgid by signalling every thread, and each handler finds its thread by the thread
 * pointer. Here that happens inside a share, and in another thread while regions run. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

static atomic_int changes;

static void *change_ids(void *unused)
{
    for (; changes < 50; changes++)
        CHECK(usleep(100) <= 0 && setgid(getgid()) == 0);
    return unused;
}

static void call(bool full)
{
#pragma omp parallel
    if (full && omp_get_thread_num() == 1)
        CHECK(setgid(getgid()) == 0);
}

int main(void)
{
    pthread_t thread;
    make_calls(call);
    CHECK(pthread_create(&thread, NULL, change_ids, NULL) == 0);
    while (changes < 50)
        call(false);
    pthread_join(thread, NULL);
    puts("ok");
}
