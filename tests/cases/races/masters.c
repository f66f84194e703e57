/* masters COUNT [filter]: that many threads start regions at once, in two generations. The calls are short,
 * or have many barriers, or overrun. With 'filter', one thread makes regul stand down while the others carry
 * on. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/cases/case.h"

#define MAX_MASTERS 4
#define ROUNDS 6

static void call(int team, int barriers, int sleep_us)
{
    int shares = 0;
#pragma omp parallel num_threads(team)
    {
        for (int i = 0; i < barriers; i++) {
#pragma omp barrier
        }
        if (sleep_us) {
            cpu_set_t mask;
            CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0 &&
                  sched_setaffinity(0, sizeof mask, &mask) == 0);
            usleep(sleep_us);
        }
        __atomic_fetch_add(&shares, 1, __ATOMIC_RELAXED);
    }
    CHECK(__atomic_load_n(&shares, __ATOMIC_RELAXED) == team);
}

static void install_filter(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
}

static void *work(void *installs_filter)
{
    for (int round = 0; round < ROUNDS; round++) {
        int team = 2 + round / 2 % 2;
        for (int i = 0; i < 100; i++)
            call(team, i % 2, 0);
        call(team, 200, 0);
        call(team, 0, round % 3 ? 100 : 30000);
        if (installs_filter && round == ROUNDS / 2)
            install_filter();
        usleep(round == 1 ? 60000 : 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    CHECK(count <= MAX_MASTERS);
    for (int generation = 0; generation < 2; generation++) {
        pthread_t threads[MAX_MASTERS];
        for (int i = 0; i < count; i++)
            CHECK(pthread_create(&threads[i], NULL, work, argc > 2 && generation && !i ? argv : NULL) == 0);
        for (int i = 0; i < count; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
    puts("ok");
}
