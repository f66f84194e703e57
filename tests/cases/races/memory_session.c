/* Several threads use one session of the memory API at once, while they cause the page faults that it
 * samples. */
#include <fcntl.h>
#include <pthread.h>
#include <regul_mem.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

#define THREADS 3
#define BYTES (1 << 18)

static struct regul_mem_session *session;
static atomic_size_t named_samples;

static void *work(void *restarts)
{
    struct regul_mem_sample samples[64];
    for (int round = 0; round < 40; round++) {
        char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(pages != MAP_FAILED && regul_mem_name(pages, BYTES, round % 2 ? "odd" : "even") == 0);
        memset(pages, 1, BYTES);
        for (size_t count; (count = regul_mem_read(session, samples, 64)) > 0;)
            while (count-- > 0)
                atomic_fetch_add_explicit(&named_samples, samples[count].name && samples[count].name[0],
                                          memory_order_relaxed);
        regul_mem_lost(session);
        if (restarts && round % 8 == 7)
            CHECK(regul_mem_stop(session) == 0 && regul_mem_start(session) == 0);
        if (round % 16 == 15)
            CHECK(regul_mem_export(session, open("/dev/null", O_WRONLY)) >= 0);
    }
    return NULL;
}

int main(void)
{
    struct regul_mem_options options = {.size = sizeof options, .accesses = REGUL_MEM_FAULTS};
    CHECK(regul_mem_open(&session, &options) == 0 && regul_mem_start(session) == 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, i ? NULL : threads) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    regul_mem_close(session);
    CHECK(named_samples > 0);
    puts("ok");
}
