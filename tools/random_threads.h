/* Follows random_prelude.h in programs whose shares depend on their kernel threads. Each function returns the
 * same in every correct run, and begins with the call that it tests, because a carried share may move to its
 * own thread at that call. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutexes[3];
static int usable[CPU_SETSIZE], usable_count, first_nice;
static _Thread_local volatile sig_atomic_t signals_taken;

static clockid_t own_clock(void)
{
    clockid_t clock;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

/* glibc makes the clock's id from the thread id that it has stored, without a system call. */
static word is_own_id(long id)
{
    return id == ~(own_clock() >> 3);
}

static long inline_gettid(void)
{
#if defined __x86_64__
    long id = SYS_gettid;
    __asm__ volatile("syscall" : "+a"(id) : : "rcx", "r11", "memory");
    return id;
#else
    return syscall(SYS_gettid);
#endif
}

static word nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static word has_own_clock(void)
{
    static _Thread_local word earlier;
    word now = nanoseconds(CLOCK_THREAD_CPUTIME_ID), in_order = earlier <= now;
    earlier = nanoseconds(own_clock());
    return in_order && now <= earlier;
}

/* The holder sleeps now and then, so that the kernel must hand the mutex to a waiter. */
static word add_under_mutex(int index, word amount)
{
    int error = pthread_mutex_lock(&mutexes[index]);
    sums[5 + index] += amount;
    if (amount % 8 == 0)
        usleep(50);
    return mix(error, pthread_mutex_unlock(&mutexes[index]));
}

static void take_signal(int number)
{
    (void)number;
    signals_taken += is_own_id(gettid());
}

static word takes_own_signal(void)
{
    signals_taken = 0;
    return pthread_kill(pthread_self(), SIGUSR1) == 0 && signals_taken == 1;
}

static word runs_on_own_cpus(void)
{
    int cpu = sched_getcpu();
    cpu_set_t mask;
    return sched_getaffinity(0, sizeof mask, &mask) == 0 && CPU_ISSET(cpu, &mask);
}

/* What the kernel keeps for each thread. A setter returns 0, and takes any value. */

static word set_signals(word value)
{
    sigset_t mask;
    sigemptyset(&mask);
    for (int bit = 0; bit < 4; bit++)
        if (value >> bit & 1)
            sigaddset(&mask, SIGRTMIN + bit);
    return pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static word get_signals(void)
{
    sigset_t mask;
    word value = pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int bit = 0; bit < 4; bit++)
        value |= sigismember(&mask, SIGRTMIN + bit) << bit;
    return value;
}

static word set_name(word value)
{
    word name[2] = {value, 0};
    return prctl(PR_SET_NAME, name);
}

static word get_name(void)
{
    word name[2] = {0};
    prctl(PR_GET_NAME, name);
    return name[0];
}

static word set_slack(word value)
{
    return prctl(PR_SET_TIMERSLACK, 1000 + value % 50000);
}

static word get_slack(void)
{
    return prctl(PR_GET_TIMERSLACK);
}

/* The value is ignored, since only root may take a priority back. */
static word set_priority(word value)
{
    (void)value;
    return setpriority(PRIO_PROCESS, 0, first_nice + 1 + omp_get_thread_num() % 2);
}

static word get_priority(void)
{
    return getpriority(PRIO_PROCESS, 0);
}

static word set_cpus(word value)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(usable[value % usable_count], &mask);
    return sched_setaffinity(0, sizeof mask, &mask);
}

static word get_cpus(void)
{
    cpu_set_t mask;
    word value = sched_getaffinity(0, sizeof mask, &mask);
    for (int i = 0; i < usable_count; i++)
        value = mix(value, CPU_ISSET(usable[i], &mask));
    return value;
}

static void prepare_threads(void)
{
    cpu_set_t mask;
    sched_getaffinity(getppid(), sizeof mask, &mask); /* libgomp may have bound this thread already */
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask))
            usable[usable_count++] = cpu;
    first_nice = getpriority(PRIO_PROCESS, 0);
    signal(SIGUSR1, take_signal);
    for (int i = 0; i < 3; i++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setprotocol(&attributes, i != 0 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        pthread_mutexattr_setrobust(&attributes, i != 1 ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
        pthread_mutex_init(&mutexes[i], &attributes);
    }
}
