/* empty CALLS: calls a region that does nothing. It writes its peak resident memory, in KiB. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: empty CALLS");
    for (long calls = strtol(argv[1], NULL, 10); calls > 0; calls--) {
#pragma omp parallel
        __asm__ volatile("");
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
}
