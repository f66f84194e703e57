/* Hundreds of threads each start a few regions and end. regul must free what it kept for each of them. */
#include <pthread.h>

#include "tests/cases/hosts/region.h"
#include "tests/cases/limits/memory.h"

static void *work(void *unused)
{
    for (int i = 0; i < 8; i++)
        checked_region(true);
    return unused;
}

static struct memory run_threads(int threads)
{
    for (pthread_t thread; threads > 0; threads--)
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return memory_now();
}

int main(void)
{
    struct memory before = run_threads(50), after = run_threads(200);
    CHECK(after.resident_kb - before.resident_kb < 2048 && after.mapped_kb - before.mapped_kb < 1 << 20);
    puts("ok");
}
