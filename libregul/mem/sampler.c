#include "libregul/mem/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/mem/error.h"
#include "libregul/sys/perf.h"

#define MAX_TOTAL_BYTES (64 << 20)   /* for all buffers together */
#define MIN_BUFFER_BYTES (256 << 10) /* that limit cuts no buffer below this */

static void close_streams(struct regul_sampler *sampler, size_t first)
{
    while (sampler->count > first) {
        const struct regul_stream *stream = &sampler->streams[--sampler->count];
        close(stream->fd);
        if (stream->leader_fd >= 0)
            close(stream->leader_fd);
    }
}

static int open_stream(struct regul_sampler *sampler, struct regul_source *source, pid_t thread, int cpu)
{
    struct regul_stream *streams = reallocarray(sampler->streams, sampler->count + 1, sizeof *streams);
    if (!streams)
        return -ENOMEM;
    sampler->streams = streams;
    int leader = source->has_leader ? regul_perf_open(&source->leader, thread, cpu, -1) : -1;
    if (source->has_leader && leader < 0)
        return leader;
    int fd = regul_perf_open(&source->attr, thread, cpu, leader);
    if (fd < 0) {
        if (source->has_leader)
            close(leader);
        return fd;
    }
    streams[sampler->count++] = (struct regul_stream){
        .fd = fd,
        .leader_fd = leader,
        .ring = {.kind = source->kind,
                 .accesses = source->accesses,
                 .fields = source->attr.sample_type,
                 .register_mask = source->attr.sample_regs_user,
                 .period = source->attr.sample_period},
    };
    return 0;
}

/* The kernel maps no buffer for an inherited event unless it belongs to one CPU. A group runs while its
 * leader does, and all of it must be on one clock. */
static int open_streams(struct regul_sampler *sampler, struct regul_source source, pid_t thread,
                        enum regul_scope scope)
{
    struct perf_event_attr *head = source.has_leader ? &source.leader : &source.attr;
    source.leader.inherit = source.attr.inherit = scope != REGUL_SCOPE_THREAD && thread >= 0;
    source.leader.use_clockid = 1;
    source.leader.clockid = source.attr.clockid;
    head->enable_on_exec = scope == REGUL_SCOPE_PROGRAMS && thread >= 0;
    head->disabled = scope != REGUL_SCOPE_PROGRAMS || thread >= 0;
    if (scope == REGUL_SCOPE_THREAD && thread >= 0)
        return open_stream(sampler, &source, thread, -1);
    size_t first = sampler->count;
    int result = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && result == 0; cpu++)
        if (CPU_ISSET(cpu, &source.cpus))
            result = open_stream(sampler, &source, thread, cpu);
    if (result < 0)
        close_streams(sampler, first);
    return result;
}

/* Drops one feature that an older kernel or an ordinary user cannot have. Returns false if none is left. */
static bool ask_for_less(struct regul_source *source, pid_t *thread, int code)
{
    struct perf_event_attr *attr = &source->attr;
    if (code == EACCES && source->kind == REGUL_SOURCE_FAULTS && !attr->exclude_kernel)
        attr->exclude_kernel = 1;
    else if (code == EOPNOTSUPP && attr->precise_ip > 1)
        attr->precise_ip = 1;
    else if (code == EINVAL && attr->read_format) /* Linux 6.0 */
        attr->read_format = 0;
    else if (code == EINVAL && attr->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE) /* Linux 5.11 */
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_DATA_PAGE_SIZE;
    else if (code == EINVAL && source->kind == REGUL_SOURCE_IBS && *thread >= 0)
        *thread = -1;
    else
        return false;
    return true;
}

int regul_sampler_add(struct regul_sampler *sampler, const struct regul_source *source, pid_t thread,
                      enum regul_scope scope)
{
    if (source->kind == REGUL_SOURCE_IBS && sampler->machine_wide)
        return 0;
    struct regul_source asked = *source;
    int result;
    while ((result = open_streams(sampler, asked, thread, scope)) < 0)
        if (!ask_for_less(&asked, &thread, -result))
            return regul_mem_refused(
                -result, asked.attr.exclude_kernel || asked.kind != REGUL_SOURCE_IBS
                             ? "sampling needs CAP_PERFMON, or kernel.perf_event_paranoid at 2 or below; a "
                               "container must also allow perf_event_open"
                             : "AMD's IBS needs CAP_PERFMON, or kernel.perf_event_paranoid at 0 or below");
    sampler->machine_wide |= thread < 0;
    sampler->kernel_faults_hidden |= asked.kind == REGUL_SOURCE_FAULTS && asked.attr.exclude_kernel;
    return 0;
}

static void unmap_all(struct regul_sampler *sampler)
{
    for (size_t i = 0; i < sampler->count; i++) {
        struct regul_ring *ring = &sampler->streams[i].ring;
        if (ring->control)
            munmap(ring->control, ring->size + getpagesize());
        ring->control = NULL;
    }
}

/* Faults come in far denser bursts than anything else. */
static bool map_all(struct regul_sampler *sampler, size_t bytes)
{
    size_t page = getpagesize();
    for (size_t i = 0; i < sampler->count; i++) {
        struct regul_ring *ring = &sampler->streams[i].ring;
        ring->size = ring->kind == REGUL_SOURCE_FAULTS ? bytes : MAX(bytes / 4, page);
        char *start =
            mmap(NULL, ring->size + page, PROT_READ | PROT_WRITE, MAP_SHARED, sampler->streams[i].fd, 0);
        if (start == MAP_FAILED)
            return false;
        ring->control = (struct perf_event_mmap_page *)start;
        ring->data = start + page;
    }
    return true;
}

int regul_sampler_map(struct regul_sampler *sampler, size_t bytes)
{
    sampler->polled = calloc(sampler->count + 1, sizeof *sampler->polled);
    sampler->queue = calloc(sampler->count + 1, sizeof(struct regul_stream *));
    if (!sampler->polled || !sampler->queue)
        return regul_mem_out_of_memory();
    for (size_t i = 0; i < sampler->count; i++)
        sampler->polled[i] = (struct pollfd){.fd = sampler->streams[i].fd, .events = POLLIN};
    size_t page = getpagesize(), size = page;
    bytes = MIN(bytes, MAX(MAX_TOTAL_BYTES / MAX(sampler->count, 1), MIN_BUFFER_BYTES));
    while (2 * size <= bytes)
        size *= 2;
    for (; size >= page; size /= 2) {
        if (map_all(sampler, size))
            return 0;
        unmap_all(sampler);
    }
    return regul_mem_fail(
        EPERM, "no memory can be locked for the samples: raise 'ulimit -l' or kernel.perf_event_mlock_kb");
}

int regul_sampler_enable(struct regul_sampler *sampler, bool enable)
{
    for (size_t i = 0; i < sampler->count; i++) {
        const struct regul_stream *stream = &sampler->streams[i];
        if (ioctl(stream->leader_fd >= 0 ? stream->leader_fd : stream->fd,
                  enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0)
            return regul_mem_fail(errno, "the program has closed one of the session's descriptors");
    }
    return 0;
}

void regul_sampler_stop_faults(struct regul_sampler *sampler, uint64_t period)
{
    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->streams[i].ring.kind == REGUL_SOURCE_FAULTS && sampler->streams[i].ring.period == period)
            ioctl(sampler->streams[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool regul_sampler_wait(struct regul_sampler *sampler, int stop_fd, int timeout_ms)
{
    struct pollfd *stop = &sampler->polled[sampler->count];
    *stop = (struct pollfd){.fd = stop_fd, .events = POLLIN};
    poll(sampler->polled, sampler->count + 1, timeout_ms);
    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->polled[i].revents & ~POLLIN) /* its thread has ended, and it would be ready for ever */
            sampler->polled[i].fd = -1;
    return !stop->revents;
}

/* The queue is a binary heap, with the stream of the earliest record on top. */
static void sift_down(struct regul_stream **queue, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && queue[child + 1]->next_ns < queue[child]->next_ns;
        if (queue[at]->next_ns <= queue[child]->next_ns)
            return;
        struct regul_stream *parent = queue[at];
        queue[at] = queue[child];
        queue[child] = parent;
    }
}

void regul_sampler_drain(struct regul_sampler *sampler, uint64_t until_ns,
                         bool (*visit)(void *context, const struct regul_perf_record *record), void *context)
{
    struct regul_stream **queue = sampler->queue;
    size_t count = 0;
    for (; count < sampler->count; count++) {
        queue[count] = &sampler->streams[count];
        queue[count]->next_ns = 0; /* so each stream's first time is read before any record is visited */
        regul_ring_refresh(&queue[count]->ring);
    }
    uint64_t spare[REGUL_MAX_RECORD / 8];
    struct regul_perf_record record;
    while (count > 0) {
        struct regul_stream *stream = queue[0];
        if (regul_ring_peek(&stream->ring, &record, spare) && record.sample.time_ns < until_ns)
            stream->next_ns = record.sample.time_ns;
        else
            queue[0] = queue[--count], stream = NULL;
        sift_down(queue, count, 0);
        if (stream != queue[0])
            continue;
        record.period = stream->ring.period;
        if (!visit(context, &record))
            break;
        regul_ring_skip(&stream->ring, &record);
    }
    for (size_t i = 0; i < sampler->count; i++)
        regul_ring_release(&sampler->streams[i].ring);
}

/* Before Linux 6.0 the kernel does not count lost samples. But the event counts faults, and their samples all
 * have one size, with a word for each field. */
static uint64_t unwritten_faults(const struct regul_ring *ring, uint64_t faults)
{
    if (ring->kind != REGUL_SOURCE_FAULTS || !ring->was_full)
        return 0;
    uint64_t sample_bytes =
        sizeof(struct perf_event_header) + sizeof(uint64_t) * __builtin_popcountll(ring->fields);
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);
    uint64_t written = (head - ring->loss_report_bytes) / sample_bytes;
    return MAX(faults / ring->period, written) - written;
}

/* The record of a loss is written only with the next sample, which may never come. */
uint64_t regul_stream_lost(const struct regul_stream *stream)
{
    uint64_t values[2] = {0}; /* the event's count, and with PERF_FORMAT_LOST its lost samples */
    bool counted = read(stream->fd, values, sizeof values) == sizeof values;
    uint64_t lost = counted ? values[1] : unwritten_faults(&stream->ring, values[0]);
    return MAX(stream->ring.lost_records, lost) + stream->ring.lost_samples;
}

void regul_sampler_close(struct regul_sampler *sampler)
{
    unmap_all(sampler);
    close_streams(sampler, 0);
    free(sampler->streams);
    free(sampler->polled);
    free(sampler->queue);
    *sampler = (struct regul_sampler){0};
}
