/* "freed_workers LIMIT" briefly lowers its number of threads to LIMIT, which makes libomp free workers. A
 * second thread then starts its first region, and gets those workers, while the first thread is in the
 * middle of a call. No two shares may see the same thread-local data. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

#define ROUNDS 5
#define TEAM 2

static _Thread_local const int *volatile mark;
static sem_t invited;
static atomic_bool visited;

static void region(bool invites)
{
    int arrivals[TEAM] = {0};
#pragma omp parallel
    {
        int me = omp_get_thread_num();
        mark = &arrivals[me];
        if (invites && me == TEAM - 1) {
            CHECK(sem_post(&invited) == 0);
            while (!visited)
                continue;
        }
        CHECK(mark == &arrivals[me] && omp_get_thread_num() == me);
        count(&arrivals[me]);
    }
    CHECK(check_and_clear(arrivals, TEAM, 1));
}

static void *visit(void *unused)
{
    omp_set_num_threads(TEAM);
    CHECK(sem_wait(&invited) == 0);
    region(false);
    visited = true;
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && sem_init(&invited, 0, 0) == 0);
    if (getenv("CASE_DEFAULTS"))
        kmp_set_defaults(getenv("CASE_DEFAULTS"));
    omp_set_num_threads(TEAM);
    unsetenv("KMP_HOT_TEAMS_MAX_LEVEL"); /* libomp has read it by now */
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t visitor;
        visited = false;
        CHECK(pthread_create(&visitor, NULL, visit, NULL) == 0);
        for (int left = quick_calls(); left > 0; left--)
            region(false);
        omp_set_num_threads(atoi(argv[1]));
        omp_set_num_threads(TEAM);
        region(true);
        CHECK(pthread_join(visitor, NULL) == 0);
    }
    puts("ok");
}
