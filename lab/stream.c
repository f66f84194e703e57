#include "lab/stream.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/config/quantity.h"
#include "libregul/sys/proc.h"

enum {
    KIB = 1024,
    MAX_DELAY = 1024,
    STEPS_PER_REPORT = 16, /* batching limits contention on the shared byte count */
};

struct runner {
    const struct lab_stream *stream;
    struct lab_stream_link *link;
    atomic_int started;
};

struct lab_size_text lab_size_text(size_t bytes)
{
    struct lab_size_text size;
    const char *unit = "KMGT";
    for (bytes /= KIB; bytes >= KIB && bytes % (KIB / 4) == 0 && unit[1]; bytes /= KIB, unit++)
        if (bytes % KIB) {
            snprintf(size.text, sizeof size.text, "%.12g%c", (double)bytes / KIB, unit[1]);
            return size;
        }
    snprintf(size.text, sizeof size.text, "%zu%c", bytes, *unit);
    return size;
}

void lab_stream_name(const struct lab_stream *stream, char *text, size_t size)
{
    char threads[24] = "", delay[24] = "", cpu[24] = "";
    if (stream->threads > 1)
        snprintf(threads, sizeof threads, " threads=%d", stream->threads);
    if (stream->load.delay)
        snprintf(delay, sizeof delay, " delay=%d", stream->load.delay);
    if (stream->first_cpu >= 0)
        snprintf(cpu, sizeof cpu, " cpu=%d", stream->first_cpu);
    snprintf(text, size, "%s %s%s%s%s", calib_kernel_names[stream->load.kernel],
             lab_size_text(stream->load.working_set_bytes).text, threads, delay, cpu);
}

static size_t available_bytes(void)
{
    int64_t bytes = regul_meminfo_bytes("MemAvailable:");
    return bytes >= 0 ? bytes : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

bool lab_stream_check(const struct lab_stream *stream, size_t held_bytes,
                      char problem[static LAB_PROBLEM_SIZE])
{
    size_t bytes = stream->load.working_set_bytes, max_bytes = (available_bytes() + held_bytes) / 2;
    if (bytes < (size_t)stream->threads * KIB)
        return lab_fail(problem, "a working set needs at least 1K for each thread.");
    if (bytes > max_bytes && bytes > held_bytes)
        return lab_fail(problem, "a working set may take half of the available memory, which is now %zuM.",
                        max_bytes / REGUL_MIB);
    cpu_set_t allowed;
    if (stream->first_cpu >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (int cpu = stream->first_cpu; cpu < stream->first_cpu + stream->threads; cpu++)
            if (!CPU_ISSET(cpu, &allowed))
                return lab_fail(problem, "CPU %d is outside regul's CPU affinity.", cpu);
    return true;
}

static bool read_setting(struct lab_stream *stream, const char *word, char problem[static LAB_PROBLEM_SIZE])
{
    const struct {
        const char *prefix;
        int min, max, *value;
    } settings[] = {{"threads=", 1, CPU_SETSIZE, &stream->threads},
                    {"delay=", 0, MAX_DELAY, &stream->load.delay},
                    {"cpu=", 0, CPU_SETSIZE - 1, &stream->first_cpu}};
    for (size_t i = 0; i < REGUL_COUNT(settings); i++) {
        size_t length = strlen(settings[i].prefix);
        int64_t value;
        if (strncasecmp(word, settings[i].prefix, length) != 0)
            continue;
        if (!regul_parse_whole(word + length, settings[i].min, settings[i].max, &value))
            return lab_fail(problem, "%s takes a number from %d to %d.", settings[i].prefix, settings[i].min,
                            settings[i].max);
        *settings[i].value = (int)value;
        return true;
    }
    return lab_fail(problem, "'%.40s' is none of threads=N, delay=N and cpu=N.", word);
}

bool lab_stream_parse(struct lab_stream *stream, const char *text, char problem[static LAB_PROBLEM_SIZE])
{
    char words[256], size[sizeof words] = "", *size_end = size, *rest;
    if (snprintf(words, sizeof words, "%s", text) >= (int)sizeof words)
        return lab_fail(problem, "that text is too long to describe a kernel. Type one such as 'triad 64M'.");
    *stream = (struct lab_stream){.threads = 1, .first_cpu = -1};
    const char *word = strtok_r(words, " ", &rest);
    while (word && stream->load.kernel < CALIB_KERNEL_COUNT &&
           strcasecmp(word, calib_kernel_names[stream->load.kernel]) != 0)
        stream->load.kernel++;
    if (!word || stream->load.kernel == CALIB_KERNEL_COUNT)
        return lab_fail(problem, "there is no kernel '%.40s'. Choose copy, scale, add or triad.",
                        word ? word : "");
    while ((word = strtok_r(NULL, " ", &rest))) {
        if (strchr(word, '=')) {
            if (!read_setting(stream, word, problem))
                return false;
        } else {
            size_end += sprintf(size_end, "%s%s", *size ? " " : "", word);
        }
    }
    int64_t bytes;
    if (!regul_parse_size(size, &bytes))
        return lab_fail(problem,
                        "a kernel needs a working set with its unit, as in 'triad 64M' or 'copy 16K'.");
    stream->load.working_set_bytes = bytes - bytes % KIB;
    return lab_stream_check(stream, 0, problem);
}

static _Noreturn void give_up(const char *what, int error)
{
    dprintf(STDERR_FILENO, "cannot %s: %s\n", what, strerror(error));
    _exit(EXIT_FAILURE);
}

/* The thread that uses the memory touches it first, so it lies on that thread's NUMA node. */
static void resize(struct calib_slice *slice, size_t bytes)
{
    if (slice->memory)
        munmap(slice->memory, slice->bytes);
    *slice = (struct calib_slice){
        .memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .bytes = bytes};
    if (slice->memory == MAP_FAILED)
        give_up("get the memory", errno);
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        slice->memory[i] = 1;
}

static _Noreturn void *run_thread(void *argument)
{
    struct runner *runner = argument;
    const struct lab_stream *stream = runner->stream;
    if (stream->first_cpu >= 0) {
        cpu_set_t place;
        CPU_ZERO(&place);
        CPU_SET(stream->first_cpu + runner->started++, &place);
        if (sched_setaffinity(0, sizeof place, &place) < 0)
            give_up("bind a thread", errno);
    }
    for (struct calib_slice slice = {0};;) {
        size_t bytes = runner->link->working_set_bytes / stream->threads, moved_bytes = 0;
        if (bytes != slice.bytes)
            resize(&slice, bytes);
        for (int step = 0; step < STEPS_PER_REPORT; step++)
            moved_bytes += calib_kernel_step(&stream->load, &slice);
        runner->link->moved_bytes += moved_bytes;
    }
}

_Noreturn void lab_stream_run(const struct lab_stream *stream, struct lab_stream_link *link)
{
    /* If memory runs out after all, the experiment should die and not the user's other work. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    struct runner runner = {.stream = stream, .link = link};
    for (int i = 1; i < stream->threads; i++) {
        pthread_t thread;
        int error = pthread_create(&thread, NULL, run_thread, &runner);
        if (error)
            give_up("start a thread", error);
    }
    run_thread(&runner);
}
