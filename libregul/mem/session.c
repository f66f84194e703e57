/* A sampling session: its events, and a thread that moves their samples to where the program reads them. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/mem/csv.h"
#include "libregul/mem/error.h"
#include "libregul/mem/names.h"
#include "libregul/mem/sampler.h"
#include "libregul/sys/nodes.h"

#define DEFAULT_CAPACITY (1 << 18)
#define DEFAULT_BUFFER_BYTES (512 << 10)
#define DRAIN_INTERVAL_MS 20
#define BATCH 256

struct regul_mem_session {
    pthread_mutex_t lock;
    struct regul_sampler sampler;
    struct regul_nodes nodes;
    pid_t pid, *threads;
    size_t thread_count;

    /* Those from first to end wait to be read, and those from finished on lack their name and node. */
    struct regul_mem_sample *samples;
    size_t capacity, first, finished, end;
    uint64_t dropped;

    pthread_t drainer;
    pid_t drainer_id;
    sem_t drainer_started; /* posted once drainer_id is set */
    int stop_fd;
};

static void finish_samples(struct regul_mem_session *session)
{
    struct regul_mem_sample *samples = session->samples + session->finished;
    size_t count = session->end - session->finished;
    uintptr_t addresses[BATCH];
    int nodes[BATCH];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        addresses[i] = samples[i].address;
    regul_nodes_locate(&session->nodes, 0, count, addresses, nodes);
    for (size_t i = 0; i < count; i++) {
        samples[i].node = (int16_t)nodes[i];
        samples[i].cpu_node = session->nodes.of_cpu[samples[i].cpu];
    }
    regul_names_apply(samples, count);
    session->finished = session->end;
}

static bool is_chosen(const struct regul_mem_session *session, const struct regul_perf_record *record)
{
    if (record->pid != session->pid || record->sample.thread == session->drainer_id)
        return false;
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i] == record->sample.thread)
            return true;
    return session->thread_count == 0;
}

static bool keep_sample(void *context, const struct regul_perf_record *record)
{
    struct regul_mem_session *session = context;
    if (!is_chosen(session, record))
        return true;
    if (session->end - session->first == session->capacity) {
        session->dropped++;
        return true;
    }
    session->samples[session->end++] = record->sample;
    if (session->end - session->finished == BATCH)
        finish_samples(session);
    return true;
}

/* The array holds twice the capacity. Unread samples move to its start once they fit without overlap. */
static void lock_and_drain(struct regul_mem_session *session)
{
    pthread_mutex_lock(&session->lock);
    size_t waiting = session->end - session->first;
    if (session->first && session->first >= waiting) {
        memcpy(session->samples, session->samples + session->first, waiting * sizeof *session->samples);
        session->first = 0;
        session->finished = session->end = waiting;
    }
    regul_sampler_drain(&session->sampler, UINT64_MAX, keep_sample, session);
    finish_samples(session);
}

static void *drain_until_closed(void *argument)
{
    struct regul_mem_session *session = argument;
    session->drainer_id = gettid();
    sem_post(&session->drainer_started);
    pthread_mutex_lock(&session->lock); /* regul_mem_open holds it until the buffers are mapped */
    bool mapped = session->sampler.count > 0;
    pthread_mutex_unlock(&session->lock);
    while (mapped && regul_sampler_wait(&session->sampler, session->stop_fd, DRAIN_INTERVAL_MS)) {
        lock_and_drain(session);
        pthread_mutex_unlock(&session->lock);
    }
    return NULL;
}

/* It starts before the events are opened, and so inherits none. It takes none of the program's signals. */
static int start_drainer(struct regul_mem_session *session)
{
    session->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (session->stop_fd < 0)
        return regul_mem_refused(errno, "this sandbox allows no eventfd");
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&session->drainer, NULL, drain_until_closed, session);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code)
        return regul_mem_fail(code, "no thread can be started to drain the samples");
    while (sem_wait(&session->drainer_started) < 0)
        continue;
    pthread_setname_np(session->drainer, "regul-samples");
    return 0;
}

static int add_other_threads(struct regul_mem_session *session, const struct regul_source *source)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return regul_mem_fail(errno, "the threads cannot be listed from /proc: name them in the options");
    int result = 0;
    for (struct dirent *entry; (result == 0 || result == -ESRCH) && (entry = readdir(folder));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != gettid() && thread != session->drainer_id)
            result = regul_sampler_add(&session->sampler, source, thread, REGUL_SCOPE_THREAD);
    }
    closedir(folder);
    return result == -ESRCH ? 0 : result;
}

static int add_source(struct regul_mem_session *session, const struct regul_source *source)
{
    int result = 0;
    if (session->thread_count == 0) {
        result = add_other_threads(session, source);
        return result < 0 ? result : regul_sampler_add(&session->sampler, source, 0, REGUL_SCOPE_FAMILY);
    }
    for (size_t i = 0; i < session->thread_count && result == 0; i++)
        result = regul_sampler_add(&session->sampler, source, session->threads[i], REGUL_SCOPE_THREAD);
    return result;
}

static int open_events(struct regul_mem_session *session, const struct regul_mem_options *options)
{
    struct regul_source sources[REGUL_MAX_SOURCES + 1];
    int count = regul_sources_find(options, sources), result = MIN(count, 0);
    if (count == 0 && options->accesses != REGUL_MEM_FAULTS)
        return regul_mem_fail(ENODEV, "this machine exposes no PMU that samples such accesses; "
                                      "REGUL_MEM_FAULTS needs none");
    if (result == 0 && options->accesses & REGUL_MEM_FAULTS)
        regul_source_software(&sources[count++], REGUL_SOURCE_FAULTS, MAX(options->period, 1));
    for (int i = 0; i < count && result == 0; i++)
        result = add_source(session, &sources[i]);
    size_t bytes = options->buffer_bytes ? options->buffer_bytes : DEFAULT_BUFFER_BYTES;
    return result < 0 ? result : regul_sampler_map(&session->sampler, bytes);
}

static int check_options(const struct regul_mem_options *options)
{
    if (options->size != sizeof *options)
        return regul_mem_fail(EINVAL, "the options' size is not one that this library knows");
    if (!options->accesses || options->accesses & ~(REGUL_MEM_READS | REGUL_MEM_WRITES | REGUL_MEM_FAULTS))
        return regul_mem_fail(EINVAL, "the accesses must be reads, writes, faults or several of them");
    if (options->period > INT64_MAX)
        return regul_mem_fail(EINVAL, "the period must be below 2^63");
    if (options->thread_count && !options->threads)
        return regul_mem_fail(EINVAL, "there is a count of threads, but no list");
    for (size_t i = 0; i < options->thread_count; i++) {
        if (options->threads[i] <= 0 || tgkill(getpid(), options->threads[i], 0) < 0)
            return regul_mem_fail(ESRCH,
                                  "a chosen thread is not one of this process: take ids from gettid()");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (options->threads[earlier] == options->threads[i])
                return regul_mem_fail(EINVAL, "a thread is chosen twice");
    }
    return 0;
}

static int set_up(struct regul_mem_session *session, const struct regul_mem_options *options)
{
    session->pid = getpid();
    session->capacity = options->capacity ? options->capacity : DEFAULT_CAPACITY;
    session->samples = reallocarray(NULL, session->capacity, 2 * sizeof *session->samples);
    session->threads = calloc(options->thread_count + 1, sizeof *session->threads);
    if (!session->samples || !session->threads)
        return regul_mem_out_of_memory();
    for (; session->thread_count < options->thread_count; session->thread_count++)
        session->threads[session->thread_count] = options->threads[session->thread_count];
    regul_nodes_read(&session->nodes);
    pthread_mutex_lock(&session->lock);
    int result = start_drainer(session);
    if (result == 0 && (result = open_events(session, options)) < 0)
        regul_sampler_close(&session->sampler);
    pthread_mutex_unlock(&session->lock);
    return result;
}

int regul_mem_open(struct regul_mem_session **session, const struct regul_mem_options *options)
{
    if (!session || !options)
        return regul_mem_fail(EINVAL, "the session or the options are NULL");
    *session = NULL;
    int result = check_options(options);
    if (result < 0)
        return result;
    struct regul_mem_session *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return regul_mem_out_of_memory();
    *fresh = (struct regul_mem_session){.lock = PTHREAD_MUTEX_INITIALIZER, .stop_fd = -1};
    sem_init(&fresh->drainer_started, 0, 0);
    result = set_up(fresh, options);
    if (result < 0)
        regul_mem_close(fresh);
    else
        *session = fresh;
    return result;
}

int regul_mem_start(struct regul_mem_session *session)
{
    return session ? regul_sampler_enable(&session->sampler, true)
                   : regul_mem_fail(EINVAL, "the session is NULL");
}

/* It drains at once, to look up the pages' nodes before the program frees them. */
int regul_mem_stop(struct regul_mem_session *session)
{
    if (!session)
        return regul_mem_fail(EINVAL, "the session is NULL");
    int result = regul_sampler_enable(&session->sampler, false);
    lock_and_drain(session);
    pthread_mutex_unlock(&session->lock);
    return result;
}

size_t regul_mem_read(struct regul_mem_session *session, struct regul_mem_sample *samples, size_t count)
{
    if (!session || !samples)
        return 0;
    lock_and_drain(session);
    count = MIN(count, session->end - session->first);
    memcpy(samples, session->samples + session->first, count * sizeof *samples);
    session->first += count;
    pthread_mutex_unlock(&session->lock);
    return count;
}

uint64_t regul_mem_lost(struct regul_mem_session *session)
{
    if (!session)
        return 0;
    lock_and_drain(session);
    uint64_t lost = session->dropped;
    for (size_t i = 0; i < session->sampler.count; i++)
        lost += regul_stream_lost(&session->sampler.streams[i]);
    pthread_mutex_unlock(&session->lock);
    return lost;
}

/* It writes a copy, so that a slow reader does not hold up the draining. */
ssize_t regul_mem_export(struct regul_mem_session *session, int fd)
{
    if (!session)
        return regul_mem_fail(EINVAL, "the session is NULL");
    lock_and_drain(session);
    size_t count = session->end - session->first;
    struct regul_mem_sample *copy = malloc((count + 1) * sizeof *copy);
    if (copy)
        memcpy(copy, session->samples + session->first, count * sizeof *copy);
    pthread_mutex_unlock(&session->lock);
    int result = copy ? regul_samples_write(fd, copy, count) : regul_mem_out_of_memory();
    free(copy);
    return result < 0 ? result : (ssize_t)count;
}

void regul_mem_close(struct regul_mem_session *session)
{
    if (!session || session->pid != getpid())
        return;
    if (session->drainer_id) {
        eventfd_write(session->stop_fd, 1);
        pthread_join(session->drainer, NULL);
    }
    if (session->stop_fd >= 0)
        close(session->stop_fd);
    regul_sampler_close(&session->sampler);
    free(session->samples);
    free(session->threads);
    free(session);
}
