/* What the C library keeps for a thread: its identity, keys, locale and the mutexes that it owns. */
#include <locale.h>
#include <pthread.h>

#include "tests/cases/case.h"

static pthread_key_t key;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
    pthread_t self;
    locale_t locale;
} threads[MAX_TEAM];

static void remember(int me)
{
    threads[me].self = pthread_self();
    threads[me].locale = me % 2 ? newlocale(LC_ALL_MASK, "C", 0) : LC_GLOBAL_LOCALE;
    uselocale(threads[me].locale);
    pthread_setspecific(key, &threads[me]);
}

static void check(int me)
{
    if (me == 1)
        pthread_mutex_lock(&mutex);
#pragma omp barrier
    CHECK(pthread_equal(pthread_self(), threads[me].self));
    CHECK(me == 0 || !pthread_equal(pthread_self(), threads[me - 1].self));
    CHECK(pthread_getspecific(key) == &threads[me] && uselocale(0) == threads[me].locale);
    CHECK((pthread_mutex_trylock(&mutex) == 0) == (me == 1));
#pragma omp barrier
    CHECK(me != 1 || (pthread_mutex_unlock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0));
}

static void call(bool full)
{
    static int calls;
    if (calls++ == 0)
        pthread_key_create(&key, NULL);
#pragma omp parallel
    {
        if (calls == 1)
            remember(omp_get_thread_num());
        if (full)
            check(omp_get_thread_num());
    }
}

int main(void)
{
    return run_case(call);
}
