/* A library to preload, which times the regions of a program built by GCC without regul's help. At exit it
 * writes each region's offset and seconds to the file that REGION_TIMES names. It sees those that the main
 * thread starts with GOMP_parallel. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "libregul/base/util.h"

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

static struct region {
    void *body;
    int64_t time_ns;
} regions[1024];

static __typeof__(GOMP_parallel) *real_parallel;
static pthread_t main_thread;
static bool inside;

__attribute__((constructor)) static void begin(void)
{
    real_parallel = dlsym(RTLD_NEXT, "GOMP_parallel");
    main_thread = pthread_self();
}

static void add_time(void *body, int64_t time_ns)
{
    struct region *region = regions;
    while (region->body && region->body != body)
        if (++region == regions + REGUL_COUNT(regions) - 1)
            return;
    *region = (struct region){body, region->time_ns + time_ns};
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    if (!pthread_equal(pthread_self(), main_thread) || inside) {
        real_parallel(body, data, threads, flags);
        return;
    }
    inside = true;
    int64_t start_ns = regul_now_ns();
    real_parallel(body, data, threads, flags);
    add_time(body, regul_now_ns() - start_ns);
    inside = false;
}

__attribute__((destructor)) static void write_times(void)
{
    const char *path = getenv("REGION_TIMES");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    for (const struct region *region = regions; region->body; region++) {
        Dl_info symbol;
        struct link_map *object;
        if (dladdr1(region->body, &symbol, (void **)&object, RTLD_DL_LINKMAP))
            fprintf(file, "%zx %.9f\n", (size_t)region->body - object->l_addr,
                    (double)region->time_ns / REGUL_SECOND);
    }
    fclose(file);
}
