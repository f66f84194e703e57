/* scales CALLS STEPS: calls one region that scales. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/programs/compute.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: scales CALLS STEPS");
    uint64_t result = 0;
    for (long calls = strtol(argv[1], NULL, 10); calls > 0; calls--)
        result = compute_loop(result, strtol(argv[2], NULL, 10));
    printf("%" PRIx64 "\n", result);
}
