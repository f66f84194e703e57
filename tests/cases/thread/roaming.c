/* "roaming WAY" runs short regions until regul has changed the kernel's affinity mask of the bound first
 * thread. The thread then reads its mask, or passes it to a child, in the named way, and the result must
 * be the mask that the program set. */
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/cases/thread/placement.h"

#define STACK_BYTES (1 << 16)
#define PATIENCE_SECONDS 10
#define NAP_US 1000

static cpu_set_t own;
static sem_t notified;

static bool has_own_mask(void)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CHECK(inline_syscall(SYS_sched_getaffinity, 0, sizeof mask, (long)&mask, 0) > 0);
    return CPU_EQUAL(&mask, &own);
}

static int run_child(void *unused)
{
    (void)unused;
    return !has_own_mask();
}

static void await_child(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void by_clone(void)
{
    static _Alignas(16) char stack[STACK_BYTES];
    await_child(clone(run_child, stack + sizeof stack, SIGCHLD, NULL));
}

static void by_syscall(void)
{
    pid_t child = syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0)
        _exit(run_child(NULL));
    await_child(child);
}

static void by_fork_without_handlers(void)
{
    pid_t child = _Fork();
    if (child == 0)
        _exit(run_child(NULL));
    await_child(child);
}

static void notify(union sigval unused)
{
    (void)unused;
    CHECK(has_own_mask() && sem_post(&notified) == 0);
}

static void by_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
    timer_t timer;
    CHECK(sem_init(&notified, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&notified) == 0);
}

static void by_attributes(void)
{
    pthread_attr_t attributes;
    cpu_set_t mask;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getaffinity_np(&attributes, sizeof mask, &mask) == 0 && CPU_EQUAL(&mask, &own));
    pthread_attr_destroy(&attributes);
}

static void after_serial_phase(void)
{
    for (time_t start = time(NULL); !has_own_mask(); usleep(NAP_US))
        CHECK(time(NULL) - start < PATIENCE_SECONDS);
}

static const struct way {
    const char *name;
    void (*check)(void);
} ways[] = {
    {"clone", by_clone},
    {"syscall", by_syscall},
    {"_Fork", by_fork_without_handlers},
    {"timer_create", by_timer},
    {"pthread_getattr_np", by_attributes},
    {"serial_phase", after_serial_phase},
    {0},
};

static void run_regions(int calls)
{
    static int arrivals;
    for (; calls > 0; calls--) {
#pragma omp parallel
        count(&arrivals);
    }
}

int main(int argc, char **argv)
{
    const struct way *way = ways;
    CHECK(argc == 2);
    while (way->name && strcmp(way->name, argv[1]) != 0)
        way++;
    CHECK(way->name);
    run_regions(1); /* libomp binds the thread only now */
    CHECK(sched_getaffinity(0, sizeof own, &own) == 0);
    time_t start = time(NULL);
    do {
        CHECK(time(NULL) - start < PATIENCE_SECONDS);
        run_regions(quick_calls());
    } while (has_own_mask());
    way->check();
    puts("ok");
}
