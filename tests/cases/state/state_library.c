/* A library that knows nothing of OpenMP and keeps two counts for each thread. */
#include <pthread.h>
#include <stdint.h>

static _Thread_local long total;
static pthread_key_t key;

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&key, NULL);
}

/* Returns this thread's total, or -1 if the two counts differ. */
long add_to_total(long amount)
{
    intptr_t keyed = (intptr_t)pthread_getspecific(key) + amount;
    pthread_setspecific(key, (void *)keyed);
    total += amount;
    return total == keyed ? total : -1;
}
