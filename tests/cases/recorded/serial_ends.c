/* Serial code, a region, and serial code again. With an argument, the program is killed at the end. */
#include <signal.h>

#include "delay.h"

int main(int argc, char **argv)
{
    (void)argv;
    timed_sleep(100);
#pragma omp parallel num_threads(2)
    timed_sleep(100);
    timed_sleep(600);
    return argc > 1 ? raise(SIGKILL) : 0;
}
