/* Measures how long a job stays on a core that a program has reclaimed.
 *   reclaim job FILE              spins, and keeps writing the time into FILE
 *   reclaim program FILE ROUNDS   is serial until the job runs, then starts a region that keeps two cores
 *                                 busy, and prints each delay in microseconds */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define STOPPED_AFTER_NS (20 * REGUL_MS)
#define TIMEOUT_NS (10 * REGUL_SECOND)

static struct {
    _Atomic int64_t job_seen_ns;
    _Atomic bool over;
} * shared;

static void spin_until_job_stops(int64_t since_ns)
{
#pragma omp parallel num_threads(2)
    while (regul_now_ns() < MIN(MAX(shared->job_seen_ns, since_ns) + STOPPED_AFTER_NS, since_ns + TIMEOUT_NS))
        continue;
}

/* Returns a negative delay if the job never started or never stopped. */
static int64_t one_round(int round)
{
    int64_t lent_ns = regul_now_ns();
    while (shared->job_seen_ns < lent_ns)
        if (regul_now_ns() > lent_ns + TIMEOUT_NS)
            return -1;
    /* Vary how long the job runs, so that reclaims happen at every phase of the kernel's tick. */
    for (int64_t until_ns = regul_now_ns() + 5 * REGUL_MS + (round * 997) % 5000 * REGUL_US;
         regul_now_ns() < until_ns;)
        continue;
    int64_t reclaimed_ns = regul_now_ns();
    spin_until_job_stops(reclaimed_ns);
    if (regul_now_ns() >= reclaimed_ns + TIMEOUT_NS)
        return -1;
    return MAX(shared->job_seen_ns - reclaimed_ns, 0);
}

int main(int argc, char **argv)
{
    int fd = argc < 3 ? -1 : open(argv[2], O_RDWR | O_CREAT, 0600);
    if (fd < 0 || ftruncate(fd, sizeof *shared) < 0)
        return 2;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        return 2;
    if (strcmp(argv[1], "job") == 0) {
        while (!shared->over)
            shared->job_seen_ns = regul_now_ns();
        return 0;
    }
    spin_until_job_stops(regul_now_ns()); /* the first region connects to the daemon */
    int64_t delay_ns = 0;
    for (int round = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0; round > 0 && delay_ns >= 0; round--) {
        delay_ns = one_round(round);
        printf("%.1f\n", (double)delay_ns / REGUL_US);
    }
    shared->over = true;
    return delay_ns < 0;
}
