/* Runs one region over and over until the first named file exists, is serial until the second does, and so
 * on. */
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int phase = 1; phase < argc; phase++)
        while (access(argv[phase], F_OK) < 0)
            if (phase % 2) {
#pragma omp parallel
                for (volatile int i = 0; i < 1000000; i++)
                    continue;
            }
    return 0;
}
