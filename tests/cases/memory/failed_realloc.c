/* Uses a block after realloc has failed to grow it. Then it frees the block, and maps memory in its place. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define BYTES ((size_t)8 << 20)

__attribute__((noinline)) static void touch(volatile char *block)
{
    for (size_t i = 0; i < BYTES; i += 1024)
        block[i] = 1;
}

int main(void)
{
    volatile size_t too_much = PTRDIFF_MAX / 2;
    char *volatile block = malloc(BYTES); /* kept */
    for (int attempt = 0; attempt < 2; attempt++)
        if (realloc(block, too_much))
            abort();
    touch(block);
    free(block);
    touch(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return EXIT_SUCCESS;
}
