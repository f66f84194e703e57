/* The OpenMP program of the samples. Its argument chooses what it does:
 *
 *   a number   calls an empty region that many times
 *   wait       calls that region every millisecond, until its input ends
 *   uneven     calls a region whose threads wait at a lock and at a barrier
 *   memory     fills an array on one thread, and lets two threads write to one cache line of it */
#include <omp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void empty(void)
{
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
}

__attribute__((noinline)) static void uneven(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp critical
        usleep(2000);
#pragma omp barrier
    }
}

static long thread_cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void share_a_line(void)
{
    long *array = aligned_alloc(64, 1 << 20);
    if (!array)
        exit(EXIT_FAILURE);
    memset(array, 1, 1 << 20);
#pragma omp parallel num_threads(2)
    {
        long *own = array + omp_get_thread_num();
        for (long end_ms = thread_cpu_ms() + 80; thread_cpu_ms() < end_ms;)
            for (int i = 0; i < 10000; i++)
                __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
    }
    free(array);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "1";
    if (strcmp(mode, "wait") == 0) {
        while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1) == 0)
            empty();
    } else if (strcmp(mode, "uneven") == 0) {
        for (int call = 0; call < 10; call++)
            uneven();
    } else if (strcmp(mode, "memory") == 0) {
        share_a_line();
    } else {
        for (long calls = strtol(mode, NULL, 10); calls > 0; calls--)
            empty();
    }
}
