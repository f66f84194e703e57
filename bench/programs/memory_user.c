/* memory_user ROUNDS ARRAYS BLOCKS REGIONS [weigh]: a load for 'regul mem'. Each round allocates fresh arrays
 * and small blocks, and calls short regions. With "weigh", it prints the sum of its own and its parent's peak
 * memory, in KiB. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_LENGTH (5 << 20)
#define SHORT_LENGTH 16384
#define SWEEPS 8

static double smooth_fresh_array(void)
{
    double *array = malloc(ARRAY_LENGTH * sizeof *array);
#pragma omp parallel for
    for (int i = 0; i < ARRAY_LENGTH; i++)
        array[i] = i;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
#pragma omp parallel for
        for (int i = 0; i < ARRAY_LENGTH; i++)
            array[i] = 0.5 * array[i] + 1;
    }
    double last = array[ARRAY_LENGTH - 1];
    free(array);
    return last;
}

static double format_small_blocks(long count)
{
    long length = 0;
#pragma omp parallel for reduction(+ : length)
    for (long i = 0; i < count; i++) {
        size_t size = 32 + i % 200;
        char *text = malloc(size);
        length += snprintf(text, size, "item %ld of %ld", i, count);
        free(text);
    }
    return (double)length;
}

static double run_short_regions(long count)
{
    static double cells[SHORT_LENGTH];
    while (count-- > 0) {
#pragma omp parallel for
        for (int i = 0; i < SHORT_LENGTH; i++)
            cells[i] = 0.5 * cells[i] + i;
    }
    return cells[SHORT_LENGTH - 1];
}

static long peak_kib(pid_t pid)
{
    char line[256];
    long kib = 0;
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return EXIT_FAILURE;
    double sum = 0;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (long array = strtol(argv[2], NULL, 10); array > 0; array--)
            sum += smooth_fresh_array();
        sum += format_small_blocks(strtol(argv[3], NULL, 10)) + run_short_regions(strtol(argv[4], NULL, 10));
    }
    if (argc > 5)
        printf("%ld\n", peak_kib(getpid()) + peak_kib(getppid()));
    else
        printf("%g\n", sum);
    return EXIT_SUCCESS;
}
