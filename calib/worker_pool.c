#include "calib/worker_pool.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libregul/base/util.h"
#include "libregul/counters/counter.h"

struct worker {
    struct calib_pool *pool;
    pthread_t thread;
    sem_t go;
    double *memory;
    size_t memory_bytes;
    struct calib_reading reading;
};

struct calib_pool {
    const struct calib_trial *trial; /* NULL ends the workers */
    pthread_barrier_t ready;
    sem_t done;
    int threads;
    struct worker workers[];
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0 && errno == EINTR)
        continue;
}

/* Runs for at least *time_ns, and sets that to the time taken. Returns the bytes moved per nanosecond. */
static double run_for(const struct calib_load *load, struct calib_slice *slice, int64_t *time_ns)
{
    int64_t start_ns = regul_now_ns(), elapsed_ns = 0;
    double bytes = 0;
    for (; elapsed_ns < *time_ns; elapsed_ns = regul_now_ns() - start_ns)
        bytes += calib_kernel_step(load, slice);
    *time_ns = elapsed_ns;
    return bytes / elapsed_ns;
}

static struct calib_reading take_reading(const struct calib_trial *trial, struct calib_slice *slice,
                                         struct regul_counter *counter)
{
    int64_t warm_up_ns = trial->window_ns / 4, window_ns = trial->window_ns;
    run_for(&trial->load, slice, &warm_up_ns);
    int64_t events = regul_counter_start(counter);
    int64_t cpu_start_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct calib_reading reading = {.bytes_per_ns = run_for(&trial->load, slice, &window_ns)};
    reading.cpu_part = (double)(regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns) / window_ns;
    if (events == 0)
        events = regul_counter_stop(counter);
    reading.rate = events < 0 ? NAN : (double)events / window_ns;
    return reading;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct calib_pool *pool = worker->pool;
    /* The first touch puts the pages on this thread's own NUMA node. */
    for (size_t i = 0; i < worker->memory_bytes / sizeof(double); i++)
        worker->memory[i] = 1;
    sem_post(&pool->done);

    struct calib_slice slice = {.memory = worker->memory};
    struct regul_counter counter = {0};
    const char *event = NULL;
    for (await(&worker->go); pool->trial; await(&worker->go)) {
        if (pool->trial->event != event) {
            regul_counter_close(&counter);
            event = pool->trial->event;
            if (event)
                regul_counter_open(&counter, event);
        }
        slice.bytes = MIN(pool->trial->load.working_set_bytes / pool->trial->cores, worker->memory_bytes);
        pthread_barrier_wait(&pool->ready);
        worker->reading = take_reading(pool->trial, &slice, &counter);
        sem_post(&pool->done);
    }
    regul_counter_close(&counter);
    return NULL;
}

static int start_worker(struct calib_pool *pool, int cpu, size_t memory_bytes)
{
    struct worker *worker = &pool->workers[pool->threads];
    *worker = (struct worker){.pool = pool, .memory_bytes = memory_bytes};
    worker->memory = mmap(NULL, memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (worker->memory == MAP_FAILED)
        return errno;
    sem_init(&worker->go, 0, 0);
    cpu_set_t place;
    CPU_ZERO(&place);
    CPU_SET(cpu, &place);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof place, &place);
    int error = pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (error)
        munmap(worker->memory, memory_bytes);
    else
        pool->threads++;
    return error;
}

struct calib_pool *calib_pool_start(const int *cpus, const size_t *memory_bytes, int threads)
{
    struct calib_pool *pool = calloc(1, sizeof *pool + threads * sizeof pool->workers[0]);
    if (!pool)
        return NULL;
    sem_init(&pool->done, 0, 0);
    int error = 0;
    for (int i = 0; i < threads && !error; i++)
        error = start_worker(pool, cpus[i], memory_bytes[i]);
    for (int i = 0; i < pool->threads; i++)
        await(&pool->done);
    if (!error)
        return pool;
    calib_pool_end(pool);
    errno = error;
    return NULL;
}

struct calib_reading calib_pool_measure(struct calib_pool *pool, const struct calib_trial *trial)
{
    pool->trial = trial;
    pthread_barrier_init(&pool->ready, NULL, trial->cores);
    for (int i = 0; i < trial->cores; i++)
        sem_post(&pool->workers[i].go);
    for (int i = 0; i < trial->cores; i++)
        await(&pool->done);
    pthread_barrier_destroy(&pool->ready);
    pool->trial = NULL;

    struct calib_reading sum = {0};
    for (int i = 0; i < trial->cores; i++) {
        sum.bytes_per_ns += pool->workers[i].reading.bytes_per_ns;
        sum.rate += pool->workers[i].reading.rate / trial->cores;
        sum.cpu_part += pool->workers[i].reading.cpu_part / trial->cores;
    }
    return sum;
}

void calib_pool_end(struct calib_pool *pool)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->threads; worker++) {
        sem_post(&worker->go);
        pthread_join(worker->thread, NULL);
        munmap(worker->memory, worker->memory_bytes);
    }
    free(pool);
}
