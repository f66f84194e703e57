/* Runs one region over and over, until the named file exists. */
#include <unistd.h>

int main(int argc, char **argv)
{
    while (argc > 1 && access(argv[1], F_OK) < 0) {
#pragma omp parallel
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    }
    return 0;
}
