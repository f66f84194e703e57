/* realtime HOW POLICY: two threads meet by spinning. After the quick calls they get a real-time policy: by
 * pthread_setschedparam, sched_setscheduler, or sched_setattr through syscall(). "inline" bypasses libc, as
 * chrt does for a running program. With "inherited" the program sets nothing. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>

#include "ompt_tool/arch/syscall.h"
#include "tests/cases/case.h"

#define MEETINGS 200

static void set_policy(const char *how, int policy)
{
    struct sched_param first = {1};
    struct {
        uint32_t size, policy;
        uint64_t flags;
        uint32_t nice, priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, policy, 0, 0, policy != SCHED_DEADLINE, 3000000, 10000000, 10000000};
    if (strcmp(how, "pthread_setschedparam") == 0)
        CHECK(pthread_setschedparam(pthread_self(), policy, &first) == 0);
    else if (strcmp(how, "sched_setscheduler") == 0)
        CHECK(sched_setscheduler(0, policy, &first) == 0);
    else if (strcmp(how, "sched_setattr") == 0)
        CHECK(syscall(SYS_sched_setattr, 0, &attributes, 0) == 0);
    else if (strcmp(how, "inline") == 0)
        CHECK(RAW_SYSCALL(SYS_sched_setscheduler, 0, policy, (long)&first) == 0);
}

static void meet(bool waits, const char *how, int policy)
{
    int arrived = 0;
#pragma omp parallel num_threads(2)
    {
        set_policy(how, policy);
        count(&arrived);
        while (waits && __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 2)
            continue;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    alarm(10); /* a real-time thread that spins holds up the whole machine */
    for (int left = quick_calls(); left > 0; left--)
        meet(false, "", 0);
    meet(false, argv[1], atoi(argv[2]));
    for (int left = MEETINGS; left > 0; left--)
        meet(true, "", 0);
    puts("ok");
}
