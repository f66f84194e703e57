#include "calib/response.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#include "calib/kernels.h"
#include "libregul/counters/counter.h"

enum {
    STREAM_BYTES = 8 << 20,
    LINE_BYTES = 64
};

/* A working set that outgrows every CPU's caches would take seconds to fill. */
static void evict_from_caches(const char *memory)
{
    for (const char *line = memory; line < memory + STREAM_BYTES; line += LINE_BYTES) {
#if defined(__x86_64__)
        __asm__ volatile("clflush %0" : : "m"(*line) : "memory");
#elif defined(__aarch64__)
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static int64_t count_stream(struct regul_counter *counter, double *memory)
{
    struct calib_load load = {.kernel = CALIB_TRIAD, .working_set_bytes = STREAM_BYTES};
    struct calib_slice slice = {.memory = memory, .bytes = STREAM_BYTES};
    evict_from_caches((const char *)memory);
    int result = regul_counter_start(counter);
    if (result < 0)
        return result;
    for (size_t moved = 0; moved < STREAM_BYTES;)
        moved += calib_kernel_step(&load, &slice);
    return regul_counter_stop(counter);
}

static int respond_here(const char *name)
{
    struct regul_counter counter;
    int64_t events = regul_counter_open(&counter, name);
    if (events < 0)
        return events;
    double *memory =
        mmap(NULL, STREAM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    events = memory == MAP_FAILED ? -errno : count_stream(&counter, memory);
    if (memory != MAP_FAILED)
        munmap(memory, STREAM_BYTES);
    regul_counter_close(&counter);
    return events > 0 ? 0 : events == 0 ? -ENODATA : (int)events;
}

int calib_event_responds(const char *name)
{
    cpu_set_t allowed, counted;
    if (!regul_counter_cpus(name, &counted))
        return respond_here(name);
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return -errno;
    CPU_AND(&counted, &counted, &allowed);
    if (sched_setaffinity(0, sizeof counted, &counted) < 0)
        return -EXDEV;
    int result = respond_here(name);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return result;
}
