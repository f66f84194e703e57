/* A call with many barriers may be folded and unfolded at any of them. Its threads must keep their state,
 * and the threads that they start must be allowed all the CPUs. With an argument, the program goes on
 * until it has seen that many changes of its CPUs. */
#include <pthread.h>
#include <sched.h>

#include "tests/cases/state/cpus.h"
#include "tests/cases/thread/placement.h"

#define STEPS 130

static int changes;

static int count_real_cpus(void)
{
    cpu_set_t mask = kernel_mask(gettid());
    return CPU_COUNT(&mask);
}

/* They start at once, so that the master is likely to fold the team in the middle of a start. */
static void start_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, check_thread, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void call(bool full)
{
    static _Thread_local int own;
    int slots[2][MAX_TEAM];
#pragma omp parallel
    {
        int me = omp_get_thread_num(), next = (me + 1) % omp_get_num_threads();
        int cpus = full ? count_real_cpus() : 0;
        own = me;
        for (int step = 0; full && step < STEPS; step++) {
            slots[step % 2][me] = own++;
            if (me == 1 && step % 60 == 59)
                start_threads();
#pragma omp barrier
            CHECK(slots[step % 2][next] == next + step);
            if (me == 0 && count_real_cpus() != cpus) {
                cpus = count_real_cpus();
                changes++;
            }
        }
    }
    CHECK(!full || count_real_cpus() == cpu_count);
}

int main(int argc, char **argv)
{
    cpu_count = count_cpus();
    for (int calls = 0; argc > 1 && changes < atoi(argv[1]); calls++) {
        CHECK(calls < 10000);
        call(true);
    }
    return run_case(call);
}
