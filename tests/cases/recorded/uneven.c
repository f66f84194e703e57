/* Thread 0 computes for 0.05 s in all, and thread 1 for 0.15 s. */
#include <omp.h>

#include "delay.h"

int main(void)
{
    for (int call = 0; call < 250; call++) {
#pragma omp parallel num_threads(2)
        burn(omp_get_thread_num() ? 600 : 200);
    }
    return 0;
}
