/* job BOARD: computes, and counts its steps, until it is killed. */
#include "bench/programs/board.h"
#include "bench/programs/compute.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: job BOARD");
    struct board *board = open_board(argv[1]);
    alarm(300); /* in case the benchmark itself is killed */
    for (volatile uint64_t state = 1;; board->steps++)
        state = compute_step(state);
}
