/* A small file that the job, the two-phase program and phases.py all see. */
#ifndef REGUL_BENCH_BOARD_H
#define REGUL_BENCH_BOARD_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct board {
    _Atomic uint64_t steps; /* that the job has done */
    uint64_t steps_during_program;
    double phase_seconds[2]; /* the median of the compute phases, and of the poor ones */
};

static inline struct board *open_board(const char *path)
{
    int fd = open(path, O_RDWR);
    void *board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        err(1, "%s", path);
    close(fd);
    return board;
}

#endif
