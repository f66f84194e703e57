/* Each thread has its own priority, policy, CPUs, CPU time and name. */
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tests/cases/thread/kernel.h"
#include "tests/cases/thread/modes.h"

#define MS 1000000L
#define NAME_BYTES 16

static int first_nice, cpus[CPU_SETSIZE], cpu_count;
static cpu_set_t all_cpus;
static long last_ns[MAX_TEAM];

static void read_nice(void)
{
    first_nice = getpriority(PRIO_PROCESS, 0);
}

static int nice_of(int me)
{
    return MIN(first_nice + me % 4, 19);
}

static void check_priority(int me)
{
    CHECK(getpriority(PRIO_PROCESS, 0) == nice_of(me) && getpriority(PRIO_PROCESS, own_id()) == nice_of(me));
}

static void set_priority(int me)
{
    CHECK(setpriority(PRIO_PROCESS, 0, nice_of(me)) == 0);
    barrier();
    check_priority(me);
}

static int policy_of(int me)
{
    return me % 2 ? SCHED_BATCH : SCHED_OTHER;
}

static void check_policy(int me)
{
    CHECK(sched_getscheduler(0) == policy_of(me) && sched_getscheduler(own_id()) == policy_of(me));
}

static void set_policy(int me)
{
    CHECK(sched_setscheduler(0, policy_of(me), &(struct sched_param){0}) == 0);
    barrier();
    check_policy(me);
}

static void read_cpus(void)
{
    CHECK(sched_getaffinity(0, sizeof all_cpus, &all_cpus) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &all_cpus))
            cpus[cpu_count++] = cpu;
}

static void check_unbound(int me)
{
    cpu_set_t mask;
    (void)me;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0 && CPU_EQUAL(&mask, &all_cpus));
}

static void check_affinity(int me)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    CHECK(CPU_COUNT(&mask) == 1 && CPU_ISSET(cpus[me % cpu_count], &mask));
}

static void check_cpu(int me)
{
    CHECK(sched_getcpu() == cpus[me % cpu_count]);
}

static void set_affinity(int me)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(cpus[me % cpu_count], &mask);
    CHECK(sched_setaffinity(0, sizeof mask, &mask) == 0);
    barrier();
    check_affinity(me);
    check_cpu(me);
}

static long read_clock(clockid_t clock)
{
    struct timespec now;
    CHECK(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void use_cpu(long ns)
{
    for (long end = read_clock(own_clock()) + ns; read_clock(own_clock()) < end;)
        continue;
}

/* Sets the first thread's clock well apart from the others. */
static void use_cpu_alone(void)
{
    use_cpu(10 * MS);
}

/* The reading must lie between two readings of own_clock(), which names the thread by its id. */
static void check_time(int me, long ns, long slack_ns)
{
    CHECK(ns >= last_ns[me] - slack_ns && ns <= read_clock(own_clock()) + slack_ns);
    use_cpu(MS / 5);
    last_ns[me] = read_clock(own_clock());
}

static void check_clock(int me)
{
    check_time(me, read_clock(CLOCK_THREAD_CPUTIME_ID), 0);
}

static void check_usage(int me)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    long seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
    check_time(me, seconds * 1000 * MS + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000, MS);
}

static void check_name(int me)
{
    char name[NAME_BYTES] = "";
    CHECK(prctl(PR_GET_NAME, name) == 0 && name[0] == 'A' + me && name[1] == 0);
}

static void set_name(int me)
{
    char name[NAME_BYTES] = {'A' + me};
    CHECK(prctl(PR_SET_NAME, name) == 0);
    barrier();
    check_name(me);
}

static void set_name_by_pthread(int me)
{
    char name[NAME_BYTES] = {'A' + me};
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    barrier();
    check_name(me);
}

static void *check_inherited(void *number)
{
    check_name(*(int *)number);
    return NULL;
}

static void start_thread(int me)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, check_inherited, &me) == 0 && pthread_join(thread, NULL) == 0);
}

static const struct mode modes[] = {
    {.name = "priority", .share = set_priority, .later = check_priority, .at_start = read_nice},
    {.name = "policy", .share = set_policy, .later = check_policy},
    {.name = "unbound", .share = check_unbound, .at_start = read_cpus},
    {.name = "affinity", .share = set_affinity, .later = check_affinity, .at_start = read_cpus},
    {.name = "current_cpu", .share = set_affinity, .later = check_cpu, .at_start = read_cpus},
    {.name = "clock", .share = check_clock, .later = check_clock, .at_start = use_cpu_alone},
    {.name = "usage", .share = check_usage, .later = check_usage, .at_start = use_cpu_alone},
    {.name = "name", .share = set_name, .later = check_name},
    {.name = "inherited_name", .share = set_name_by_pthread, .later = start_thread},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
