/* Touches memory of every kind, each a different number of MiB, which the comments give. */
#include <pthread.h>
#include <regul.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

__attribute__((noinline)) static void *touch(void *block, size_t mib)
{
    for (size_t i = 0; i < mib * MIB; i += 1024)
        ((volatile char *)block)[i] += 1; /* a page faults twice: when it is read, and when it is written */
    return block;
}

static void *use_stack(void *argument)
{
    volatile char local[3 * MIB];
    for (size_t i = sizeof local; i > 0; i -= 1024)
        local[i - 1] = 1;
    return argument;
}

static void *map(size_t mib)
{
    return mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
    void *aligned = NULL, *queue = map(7);
    int failed = posix_memalign(&aligned, 4096, 4 * MIB); /* 4 */
    free(touch(aligned, 4));
    free(touch(aligned_alloc(64, 5 * MIB), 5));   /* 5 */
    free(touch(calloc(6, MIB), 6));               /* 6 */
    free(touch(realloc(malloc(1), 40 * MIB), 9)); /* 9 */
    regul_mem_name(queue, 7 * MIB, "<b>\"queue\"\033[31m");
    touch(queue, 7);
    munmap(touch(map(11), 11), 11 * MIB); /* where the freed blocks were */

    pthread_t thread;
    failed |= pthread_create(&thread, NULL, use_stack, NULL) || pthread_join(thread, NULL);
    use_stack(NULL);

    void *inherited = malloc(50 * MIB); /* 2 */
    pid_t child = fork();
    if (child == 0)
        _exit(!touch(inherited, 2));
    waitpid(child, NULL, 0);
    free(inherited);
    return failed;
}
