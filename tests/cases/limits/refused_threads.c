/* Preloaded, it lets regul start only as many threads as ALLOWED_THREADS says, and takes its time to refuse.
 * At exit it prints how many of regul's threads still run. Only regul's threads bring their own stack. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *), void *argument)
{
    static atomic_int started;
    void *bottom = NULL;
    size_t size = 0;
    if (attributes)
        pthread_attr_getstack(attributes, &bottom, &size);
    const char *allowed = getenv("ALLOWED_THREADS");
    if ((size_t)bottom + size != 0 && allowed && started++ >= atoi(allowed)) {
        usleep(50000);
        return EAGAIN;
    }
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, main, argument);
}

__attribute__((destructor)) static void print_threads(void)
{
    glob_t names = {0};
    int count = 0;
    glob("/proc/self/task/*/comm", 0, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[i], "r");
        count += file && fgets(name, sizeof name, file) && strncmp(name, "regul-", 6) == 0;
        if (file)
            fclose(file);
    }
    globfree(&names);
    printf("%d left\n", count);
}
