/* The counters that job.c, two_phases.c and phases.py share through a mapped file. */
#ifndef REGUL_BENCH_PROGRESS_H
#define REGUL_BENCH_PROGRESS_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct progress {
    _Atomic uint64_t steps; /* that the job has done */
    uint64_t steps_during_program;
    /* Only the oracle writes these. */
    double rehearsal_seconds; /* that it took to time the loops */
    double serial_seconds;    /* that the program would take on one thread */
};

static inline struct progress *open_progress(const char *path)
{
    int fd = open(path, O_RDWR);
    void *progress = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (progress == MAP_FAILED)
        err(1, "%s", path);
    close(fd);
    return progress;
}

#endif
