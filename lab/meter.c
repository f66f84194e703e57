#include "lab/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "libregul/sys/perf.h"
#include "libregul/sys/pmu.h"
#include "libregul/sys/proc.h"

#define SPARE_DESCRIPTORS 8 /* for walking /proc, and for the recording's files */
#define WHOLE_FRACTION 0.99 /* descriptors that are read one after the other never add up exactly */

struct pid_list {
    pid_t *ids;
    size_t count, capacity;
};

static uint64_t read_tsc(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return regul_clock_ns(CLOCK_MONOTONIC_RAW);
#endif
}

/* An uncore PMU lists one CPU of each socket. Opening it on every CPU would count each event many times. */
static bool find_socket_cpus(uint32_t type, cpu_set_t *cpus)
{
    char root[PATH_MAX / 2], pattern[PATH_MAX];
    glob_t masks;
    regul_sysfs_root(root, sizeof root);
    snprintf(pattern, sizeof pattern, "%s/" REGUL_PMU_FOLDER "/*/cpumask", root);
    if (type < PERF_TYPE_MAX || glob(pattern, 0, NULL, &masks) != 0)
        return false;
    bool found = false;
    for (size_t i = 0; i < masks.gl_pathc && !found; i++) {
        *strrchr(masks.gl_pathv[i], '/') = '\0';
        const char *source = basename(masks.gl_pathv[i]);
        struct perf_event_attr attr;
        if ((found = regul_pmu_attr(source, &attr) && attr.type == type))
            regul_pmu_cpus(source, cpus);
    }
    globfree(&masks);
    return found;
}

bool lab_counts_sockets(const struct lab_event *event)
{
    cpu_set_t cpus;
    return event->count > 0 && find_socket_cpus(event->terms[0].code.type, &cpus);
}

/* Raises the soft limit on descriptors to the hard one, if it is below the needed number. */
static bool raise_file_limit(rlim_t needed)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= MIN(needed, limit.rlim_max))
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static bool append(pid_t id, void *context)
{
    struct pid_list *list = context;
    if (list->count == list->capacity) {
        pid_t *ids = reallocarray(list->ids, 2 * list->capacity + 64, sizeof *ids);
        if (!ids)
            return false;
        list->ids = ids;
        list->capacity = 2 * list->capacity + 64;
    }
    list->ids[list->count++] = id;
    return true;
}

static bool add_process(struct pid_list *threads, struct pid_list *processes, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return regul_proc_each_id(AT_FDCWD, path, append, threads) &&
           regul_proc_each_child(AT_FDCWD, path, append, processes);
}

/* Appends the threads of a process and its descendants, except regul's own. Returns 0 or -ENOMEM. */
static int list_threads(struct pid_list *threads, pid_t pid)
{
    struct pid_list processes = {0};
    bool added = append(pid, &processes);
    for (size_t i = 0; added && i < processes.count; i++)
        added = processes.ids[i] == getpid() || add_process(threads, &processes, processes.ids[i]);
    free(processes.ids);
    return added ? 0 : -ENOMEM;
}

/* This and the next five functions return 0 or -errno. */
static int open_descriptor(struct lab_meter *meter, struct lab_counter *counter, struct perf_event_attr attr,
                           pid_t thread, int cpu)
{
    bool grouped = meter->group && thread == 0 && attr.type == PERF_TYPE_SOFTWARE;
    int fd;
    do {
        fd = grouped ? lab_group_join(meter->group, &attr, &counter->slot)
                     : regul_perf_open(&attr, thread, cpu, -1);
    } while (fd == -EMFILE && raise_file_limit(RLIM_INFINITY));
    if (fd < 0)
        return fd;
    raise_file_limit(fd + 1 + SPARE_DESCRIPTORS);
    counter->fds[counter->fd_count++] = fd;
    return 0;
}

/* A generic event is opened on each kind of core that has it, and a native one only on its own kind. */
static int open_term(struct lab_meter *meter, struct lab_counter *counter, struct perf_event_attr attr,
                     pid_t thread, int cpu)
{
    cpu_set_t cpus;
    if (!regul_core_kinds_limit(&meter->kinds, attr.type, attr.config, &cpus) || CPU_COUNT(&cpus) == 0)
        return open_descriptor(meter, counter, attr, thread, cpu);
    if (!regul_event_is_generic(attr.type, attr.config))
        return cpu < 0 || CPU_ISSET(cpu, &cpus) ? open_descriptor(meter, counter, attr, thread, cpu) : 0;
    int result = 0;
    for (int i = 0; i < meter->kinds.count && (result == 0 || result == -ENOENT); i++) {
        struct perf_event_attr own = attr;
        own.config = regul_core_kind_config(&meter->kinds.kind[i], attr.config);
        if (cpu < 0 || CPU_ISSET(cpu, &meter->kinds.kind[i].cpus))
            result = open_descriptor(meter, counter, own, thread, cpu);
    }
    return result == -ENOENT && counter->fd_count > 0 ? 0 : result;
}

static int open_counters(struct lab_meter *meter, pid_t thread, int cpu)
{
    struct lab_counter *counters =
        reallocarray(meter->counters, meter->counter_count + meter->event.count, sizeof *counters);
    if (!counters)
        return -ENOMEM;
    meter->counters = counters;
    for (int term = 0; term < meter->event.count; term++) {
        const struct calib_code *code = &meter->event.terms[term].code;
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = code->type,
            .config = code->config,
            .config1 = code->config1,
            .config2 = code->config2,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .exclude_user = code->exclude_user,
            .exclude_kernel = code->exclude_kernel,
            .exclude_hv = code->exclude_user || code->exclude_kernel,
            .inherit = cpu < 0,
            /* regul itself executes nothing, so only the copies that its children inherit ever count. */
            .disabled = thread == 0,
            .enable_on_exec = thread == 0,
        };
        struct lab_counter *counter = &counters[meter->counter_count];
        *counter = (struct lab_counter){.term = term};
        int result = open_term(meter, counter, attr, thread, cpu);
        meter->counter_count += counter->fd_count > 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int open_on_process(struct lab_meter *meter, pid_t pid)
{
    /* List all threads first. One that starts after its parent's event is open inherits the event. */
    struct pid_list threads = {0};
    int result = list_threads(&threads, pid);
    for (size_t i = 0; i < threads.count && (result == 0 || result == -ESRCH); i++)
        result = open_counters(meter, threads.ids[i], -1);
    free(threads.ids);
    return result < 0 && result != -ESRCH ? result : meter->counter_count ? 0 : -ESRCH;
}

static int open_on_machine(struct lab_meter *meter)
{
    cpu_set_t cpus;
    if (!find_socket_cpus(meter->event.terms[0].code.type, &cpus) &&
        !regul_sysfs_list(&cpus, "devices/system/cpu/online"))
        return -ENODEV;
    int result = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && result == 0; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            result = open_counters(meter, -1, cpu);
    return result;
}

static int open_on(struct lab_meter *meter, struct lab_target target)
{
    int result = target.kind == LAB_MACHINE   ? open_on_machine(meter)
                 : target.kind == LAB_PROCESS ? open_on_process(meter, target.pid)
                                              : open_counters(meter, 0, -1);
    if (result < 0)
        lab_meter_close(meter);
    return result;
}

static void explain_refusal(const struct lab_event *event, struct lab_target target, int failure, char *why,
                            size_t size)
{
    long level;
    regul_perf_paranoia(&level);
    int needed = target.kind == LAB_MACHINE ? 0 : event->terms[0].code.exclude_kernel ? 2 : 1;
    static const char *const what[] = {"the whole machine", "kernel mode", "counting"};
    if (failure == -EACCES && level > needed)
        snprintf(why, size, "%s needs kernel.perf_event_paranoid at %d or less (it is %ld), or CAP_PERFMON",
                 what[needed], needed, level);
    else if (failure == -EACCES && target.kind == LAB_PROCESS)
        snprintf(why, size, "process %d is another user's or privileged, which needs CAP_PERFMON",
                 target.pid);
    else
        snprintf(why, size, "a seccomp filter or security module forbids it. A container needs CAP_PERFMON");
}

static bool explain(const struct lab_event *event, struct lab_target target, int failure,
                    char problem[static LAB_PROBLEM_SIZE])
{
    char refusal[160];
    const char *why = regul_counter_error(failure);
    if (target.kind != LAB_MACHINE && lab_counts_sockets(event)) {
        why = "it belongs to a whole socket. Use --machine";
    } else if (failure == -EACCES || failure == -EPERM) {
        explain_refusal(event, target, failure, refusal, sizeof refusal);
        why = refusal;
    } else if (failure == -ENOENT && regul_counter_try("kernel:cycles") == -ENOENT) {
        why = "this machine exposes no PMU. The kernel's software events work without one";
    } else if (failure == -EMFILE) {
        why = "it needs a descriptor for each thread or CPU. Raise 'ulimit -Hn'";
    } else if (failure == -EBUSY) {
        why = "another program holds the counters";
    }
    return lab_fail(problem, "cannot count %s: %s.", event->name, why);
}

bool lab_meter_open(struct lab_meter *meter, const struct lab_event *event, struct lab_target target,
                    char problem[static LAB_PROBLEM_SIZE])
{
    *meter = (struct lab_meter){.event = *event, .group = target.group, .last_tick = read_tsc()};
    regul_core_kinds_read(&meter->kinds);
    int result = event->count ? open_on(meter, target) : 0;
    if (result == -EACCES && !event->mode_chosen && !event->kernel_only && target.kind != LAB_MACHINE) {
        for (int i = 0; i < event->count; i++)
            meter->event.terms[i].code.exclude_kernel = true;
        result = open_on(meter, target);
        meter->user_only = result == 0 && !event->clock;
        if (meter->user_only) /* lab_event_parse has left room for this */
            memcpy(strchr(meter->event.name, '\0'), ":u", sizeof ":u");
    }
    return result == 0 || explain(&meter->event, target, result, problem);
}

bool lab_meter_try(struct lab_event *event, char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_meter meter;
    struct lab_target target = {.kind = lab_counts_sockets(event) ? LAB_MACHINE : LAB_NEXT_COMMAND};
    if (!lab_meter_open(&meter, event, target, problem))
        return false;
    lab_meter_close(&meter);
    *event = meter.event;
    return true;
}

/* The descriptors of one counter are enabled together, and each runs while the thread is on its kind of core.
 */
static bool read_counter(const struct lab_meter *meter, const struct lab_counter *counter,
                         struct regul_kernel_reading *sum)
{
    if (counter->slot) {
        *sum = lab_group_reading(meter->group, counter->slot);
        return true;
    }
    *sum = (struct regul_kernel_reading){0};
    for (int i = 0; i < counter->fd_count; i++) {
        struct regul_kernel_reading part;
        if (read(counter->fds[i], &part, sizeof part) != sizeof part)
            return false;
        *sum = (struct regul_kernel_reading){sum->count + part.count, MAX(sum->enabled_ns, part.enabled_ns),
                                             sum->running_ns + part.running_ns};
    }
    return true;
}

struct lab_count lab_meter_read(struct lab_meter *meter)
{
    struct lab_count sum = {0}, terms[LAB_MAX_TERMS] = {0};
    if (meter->event.count == 0) {
        uint64_t tick = read_tsc();
        sum.events = (double)(int64_t)(tick - meter->last_tick);
        meter->last_tick = tick;
    }
    for (struct lab_counter *counter = meter->counters; counter < meter->counters + meter->counter_count;
         counter++) {
        struct regul_kernel_reading now;
        if (!read_counter(meter, counter, &now))
            continue;
        struct lab_count count = lab_count_between(&counter->last, &now);
        if (counter->fd_count > 1 && count.running_ns > WHOLE_FRACTION * count.enabled_ns)
            count.running_ns = count.enabled_ns;
        lab_count_add(&terms[counter->term], &count);
        counter->last = now;
    }
    for (int term = 0; term < meter->event.count; term++) {
        sum.events += meter->event.terms[term].weight * lab_count_value(&terms[term]);
        sum.enabled_ns += terms[term].enabled_ns;
        sum.running_ns += terms[term].running_ns;
    }
    if (isnan(sum.events)) /* one term never had a counter */
        return (struct lab_count){.enabled_ns = sum.enabled_ns, .unseen_ns = sum.enabled_ns};
    return sum;
}

void lab_meter_close(struct lab_meter *meter)
{
    while (meter->counter_count > 0) {
        struct lab_counter *counter = &meter->counters[--meter->counter_count];
        for (int i = 0; i < counter->fd_count; i++)
            close(counter->fds[i]);
    }
    free(meter->counters);
    meter->counters = NULL;
}
