/* A program that uses OpenMP only if it finds it, through weak symbols or dlsym. Under regul its weak
 * references to omp_* must stay null, and whatever else it finds must act as a runtime with one thread. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "tests/cases/case.h"

#pragma weak omp_get_max_threads
#pragma weak omp_get_num_threads
#pragma weak omp_get_thread_num
#pragma weak omp_in_parallel
#pragma weak omp_set_num_threads
__attribute__((weak)) void GOMP_parallel(void (*body)(void *), void *data, unsigned team, unsigned flags);
__attribute__((weak)) void GOMP_barrier(void), GOMP_critical_start(void), GOMP_critical_end(void);
__attribute__((weak)) bool GOMP_single_start(void);

static void body(void *runs)
{
    CHECK(!omp_get_num_threads || omp_get_num_threads() == 1);
    if (GOMP_barrier)
        GOMP_barrier();
    if (GOMP_critical_start) {
        GOMP_critical_start();
        GOMP_critical_end();
    }
    if (!GOMP_single_start || GOMP_single_start())
        count(runs);
}

static int is_runtime(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "/libgomp") || strstr(object->dlpi_name, "/libomp");
}

static void check_query(const char *name, int serial_answer)
{
    int (*query)(void) = dlsym(RTLD_DEFAULT, name);
    CHECK(!query || query() == serial_answer);
}

int main(void)
{
    CHECK(!omp_get_thread_num && !omp_get_max_threads && !omp_in_parallel && !omp_set_num_threads);
    check_query("omp_get_level", 0);
    check_query("omp_get_thread_num_", 0);
    check_query("omp_get_num_threads_", 1);
    int runs = 0;
    if (GOMP_parallel)
        GOMP_parallel(body, &runs, 0, 0);
    else
        body(&runs);
    CHECK(runs == 1 && !dl_iterate_phdr(is_runtime, NULL));
    puts("ok");
}
