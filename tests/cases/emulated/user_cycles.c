/* Calls one region until its input ends. The last byte read says where the shares work: 'u' in user mode, and
 * 'k' in the kernel. A counter of cycles in user mode tells the two apart. They last equally long. */
#include <fcntl.h>

#include "libregul/base/util.h"
#include "tests/cases/case.h"

#define SHARE_NS (20 * REGUL_MS)

static void work(char place, int zeros_fd)
{
    static char buffers[2][1 << 18];
    int64_t start_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < SHARE_NS) {
        if (place == 'k')
            CHECK(read(zeros_fd, buffers[omp_get_thread_num()], sizeof *buffers) > 0);
        else
            for (volatile int step = 0; step < 200000; step++)
                continue;
    }
}

int main(void)
{
    int zeros_fd = open("/dev/zero", O_RDONLY);
    char place;
    CHECK(zeros_fd >= 0 && read(STDIN_FILENO, &place, 1) == 1);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    do {
#pragma omp parallel num_threads(2)
        work(place, zeros_fd);
    } while (read(STDIN_FILENO, &place, 1) != 0);
    puts("ok");
}
