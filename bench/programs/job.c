/* job PROGRESS: computes, and counts its steps, until it is killed. */
#include "bench/programs/compute.h"
#include "bench/programs/progress.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: job PROGRESS");
    struct progress *progress = open_progress(argv[1]);
    alarm(300); /* in case the benchmark itself is killed */
    for (volatile uint64_t state = 1;; progress->steps++)
        state = compute_step(state);
}
