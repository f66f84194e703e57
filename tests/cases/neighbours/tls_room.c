/* tls_room TEMPLATE [LIBRARY]...: opens the libraries and runs some regions. Then it prints the most bytes of
 * initial-exec TLS with which a library can still be opened. TEMPLATE is tls_block.c, built as a library. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TOO_MANY_BYTES 2560

static char image[1 << 17]; /* on AArch64 the second segment lies 64 KiB into the file */

static ElfW(Phdr) * tls_header(void)
{
    const ElfW(Ehdr) *file = (const void *)image;
    ElfW(Phdr) *headers = (void *)(image + file->e_phoff);
    for (int i = 0; i < file->e_phnum; i++)
        if (headers[i].p_type == PT_TLS)
            return &headers[i];
    errx(1, "the template has no TLS");
}

/* A dlopen that fails takes no room, so the sizes are tried from the largest down. */
static int measure(const char *template)
{
    int source = open(template, O_RDONLY), copy = memfd_create("block", 0);
    ssize_t size = read(source, image, sizeof image);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    for (int bytes = TOO_MANY_BYTES; size > 0 && bytes > 0; bytes--) {
        tls_header()->p_memsz = bytes;
        if (pwrite(copy, image, size, 0) != size)
            err(1, "pwrite");
        size = (char *)(tls_header() + 1) - image; /* the rest stays as it is */
        if (dlopen(path, RTLD_NOW))
            return bytes < TOO_MANY_BYTES ? bytes : -1;
        const char *problem = dlerror();
        if (!strstr(problem, "static TLS"))
            errx(1, "%s", problem);
    }
    return -1;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (!dlopen(argv[i], RTLD_LAZY))
            errx(1, "%s", dlerror());
    for (int call = 0; call < 100; call++) {
#pragma omp parallel
        __asm__ volatile("");
    }
    int bytes = measure(argv[1]);
    printf("%d\n", bytes);
    return bytes < 0;
}
