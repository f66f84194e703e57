/* Mutexes that know their owner by its thread id. Each thread has one of its own. */
#include <errno.h>
#include <linux/futex.h>

#include "tests/cases/thread/kernel.h"
#include "tests/cases/thread/modes.h"

static pthread_mutex_t mutexes[MAX_TEAM];
static pthread_t outsiders[MAX_TEAM];

static void make_mutexes(int type, int protocol, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    for (int i = 0; i < MAX_TEAM; i++)
        CHECK(pthread_mutex_init(&mutexes[i], &attributes) == 0);
}

static void make_inheriting(void)
{
    make_mutexes(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
}

static void make_robust(void)
{
    make_mutexes(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
}

static void make_both(void)
{
    make_mutexes(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_ROBUST);
}

static void make_checking(void)
{
    make_mutexes(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
}

static void *lock_and_unlock(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

/* Each thread holds its own mutex while it waits for the other thread's, if there is such a thread. */
static void wait_in_chain(int me, int other)
{
    CHECK(pthread_mutex_lock(&mutexes[me]) == 0);
    barrier();
    if (other >= 0 && other < omp_get_num_threads())
        lock_and_unlock(&mutexes[other]);
    CHECK(pthread_mutex_unlock(&mutexes[me]) == 0);
}

static void wait_for_previous(int me)
{
    wait_in_chain(me, me - 1);
}

static void wait_for_next(int me)
{
    wait_in_chain(me, me + 1);
}

static void misuse(int me)
{
    CHECK(pthread_mutex_lock(&mutexes[me]) == 0);
    CHECK(pthread_mutex_lock(&mutexes[me]) == EDEADLK);
    barrier();
    CHECK(pthread_mutex_unlock(&mutexes[neighbour(me)]) == EPERM);
    CHECK(pthread_mutex_trylock(&mutexes[neighbour(me)]) == EBUSY);
    barrier();
    CHECK(pthread_mutex_unlock(&mutexes[me]) == 0);
}

static void hold(int me)
{
    int error = pthread_mutex_lock(&mutexes[me]);
    CHECK(error == 0 || error == EDEADLK);
}

/* Only the kernel can release a mutex for which a thread waits, and it asks who is calling. */
static void start_waiters(void)
{
    for (int i = 0; i < omp_get_max_threads() && !outsiders[i]; i++) {
        CHECK(pthread_create(&outsiders[i], NULL, lock_and_unlock, &mutexes[i]) == 0);
        while (!(__atomic_load_n(&mutexes[i].__data.__lock, __ATOMIC_SEQ_CST) & FUTEX_WAITERS))
            usleep(100);
    }
}

static void release_to_waiter(int me)
{
    CHECK(pthread_mutex_unlock(&mutexes[me]) == 0);
    CHECK(pthread_join(outsiders[me], NULL) == 0);
}

static void *lock_and_end(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

static void abandon_all(void)
{
    for (int i = 0; i < omp_get_max_threads(); i++)
        CHECK(pthread_create(&outsiders[i], NULL, lock_and_end, &mutexes[i]) == 0 &&
              pthread_join(outsiders[i], NULL) == 0);
}

/* The kernel makes the caller the new owner. */
static void recover(int me)
{
    CHECK(pthread_mutex_lock(&mutexes[me]) == EOWNERDEAD);
    CHECK((mutexes[me].__data.__lock & FUTEX_TID_MASK) == own_id());
    CHECK(pthread_mutex_consistent(&mutexes[me]) == 0 && pthread_mutex_unlock(&mutexes[me]) == 0);
}

static const struct mode modes[] = {
    {.name = "inheriting", .share = wait_for_next, .later = wait_for_previous, .at_start = make_inheriting},
    {.name = "inheriting_held",
     .share = hold,
     .later = release_to_waiter,
     .at_start = make_inheriting,
     .after = start_waiters},
    {.name = "robust", .share = wait_for_next, .later = wait_for_previous, .at_start = make_robust},
    {.name = "robust_inheriting", .share = wait_for_previous, .later = wait_for_next, .at_start = make_both},
    {.name = "dead_owner",
     .share = recover,
     .at_start = make_both,
     .before = abandon_all,
     .after = abandon_all},
    {.name = "error_checking", .share = misuse, .later = wait_for_next, .at_start = make_checking},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
