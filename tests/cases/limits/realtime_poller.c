/* A real-time thread outside the team takes the CPU that a worker is on, in the middle of a call. It polls
 * there until the worker has moved away. Some kernels still give the worker a little time meanwhile. */
#include <pthread.h>
#include <sched.h>

#include "ompt_tool/arch/syscall.h"
#include "tests/cases/hosts/region.h"

static unsigned team_cpu;
static volatile bool polling, done;

static void *poll_for_end(void *unused)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(team_cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0 &&
          sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
    for (polling = true; !done;)
        continue;
    return unused;
}

int main(void)
{
    alarm(10); /* a real-time thread that spins holds up the whole machine */
    make_calls(checked_region);
    pthread_t poller;
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        RAW_SYSCALL(SYS_getcpu, (long)&team_cpu);
        CHECK(pthread_create(&poller, NULL, poll_for_end, NULL) == 0);
        for (unsigned cpu = team_cpu; !polling || cpu == team_cpu; RAW_SYSCALL(SYS_getcpu, (long)&cpu))
            usleep(1000);
    }
    done = true;
    puts("ok");
}
