/* A collector in the style of Boehm's stops each thread with a signal, and looks for roots between the
 * handler's frame and the top of that thread's stack. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

#include "tests/cases/thread/modes.h"

#define SUSPEND SIGPWR
#define RESUME SIGXCPU
#define COLLECTIONS 20

static struct mutator {
    pthread_t thread;
    const uintptr_t *bottom, *top, *stopped_at;
    atomic_uintptr_t root; /* a value that is on its stack now, or 0 */
    atomic_ulong progress;
} mutators[MAX_TEAM];
static int mutator_count;
static atomic_int collections, epoch;
static sem_t acknowledged;

static void on_resume(int number)
{
    (void)number;
}

static void on_suspend(int number)
{
    int saved_errno = errno, stopped_in = epoch, index = 0;
    sigset_t all_but_resume;
    (void)number;
    while (index < mutator_count && !pthread_equal(mutators[index].thread, pthread_self()))
        index++;
    CHECK(index < mutator_count && !mutators[index].stopped_at);
    mutators[index].stopped_at = __builtin_frame_address(0);
    sem_post(&acknowledged);
    sigfillset(&all_but_resume);
    sigdelset(&all_but_resume, RESUME);
    do
        sigsuspend(&all_but_resume);
    while (epoch == stopped_in);
    mutators[index].stopped_at = NULL;
    sem_post(&acknowledged);
    errno = saved_errno;
}

static void signal_the_others(int number)
{
    int sent = 0;
    for (int i = 0; i < mutator_count; i++)
        if (!pthread_equal(mutators[i].thread, pthread_self())) {
            CHECK(pthread_kill(mutators[i].thread, number) == 0);
            sent++;
        }
    while (sent > 0)
        sent -= sem_wait(&acknowledged) == 0;
}

static void scan(const struct mutator *mutator, const uintptr_t *word)
{
    CHECK(word >= mutator->bottom && word < mutator->top);
    while (mutator->root && word < mutator->top && *word != mutator->root)
        word++;
    CHECK(word < mutator->top);
}

static unsigned long total_progress(void)
{
    unsigned long total = 0;
    for (int i = 0; i < mutator_count; i++)
        total += mutators[i].progress;
    return total;
}

__attribute__((noinline)) static void collect(void)
{
    signal_the_others(SUSPEND);
    unsigned long progress = total_progress();
    for (int i = 0; i < mutator_count; i++) {
        bool own = pthread_equal(mutators[i].thread, pthread_self());
        scan(&mutators[i], own ? __builtin_frame_address(0) : mutators[i].stopped_at);
    }
    usleep(200);
    CHECK(total_progress() == progress);
    epoch++;
    signal_the_others(RESUME);
    collections++;
}

static void register_threads(void)
{
    struct sigaction action = {.sa_handler = on_suspend, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    CHECK(sem_init(&acknowledged, 0, 0) == 0 && sigaction(SUSPEND, &action, NULL) == 0);
    CHECK(signal(RESUME, on_resume) != SIG_ERR);
    mutator_count = omp_get_max_threads();
#pragma omp parallel
    {
        struct mutator *mutator = &mutators[omp_get_thread_num()];
        pthread_attr_t attributes;
        void *bottom;
        size_t size;
        mutator->thread = pthread_self();
        CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
        mutator->bottom = bottom;
        mutator->top = mutator->bottom + size / sizeof *mutator->top;
    }
}

/* The root is held across barriers, where a carried share is on no thread at all. */
static void mutate(int me, bool collects)
{
    struct mutator *mutator = &mutators[me];
    volatile uintptr_t root = 0x5eed000000000000 + (mutator->progress << 8) + me;
    mutator->root = root;
    barrier();
    if (collects)
        collect();
    for (int i = 0; i < 200; i++)
        mutator->progress++;
    barrier();
    mutator->root = 0;
    CHECK((root & 0xff) == (uintptr_t)me);
}

static void first_collects(int me)
{
    mutate(me, me == 0);
}

static void last_collects(int me)
{
    mutate(me, neighbour(me) == 0);
}

static void nobody_collects(int me)
{
    mutate(me, false);
}

static void *collect_often(void *unused)
{
    while (collections < COLLECTIONS) {
        usleep(300);
        collect();
    }
    return unused;
}

static void mutate_while_collected(void)
{
    pthread_t collector;
    int calls = 0;
    CHECK(pthread_create(&collector, NULL, collect_often, NULL) == 0);
    for (; collections < COLLECTIONS || calls <= CLEAN_CALLS; calls++) {
#pragma omp parallel
        nobody_collects(omp_get_thread_num());
    }
    CHECK(pthread_join(collector, NULL) == 0);
}

static const struct mode modes[] = {
    {.name = "in_share", .share = last_collects, .later = first_collects, .at_start = register_threads},
    {.name = "between_calls", .share = nobody_collects, .at_start = register_threads, .after = collect},
    {.name = "in_own_thread",
     .share = nobody_collects,
     .at_start = register_threads,
     .before = mutate_while_collected},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
