#include "memory/collector.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "memory/operand.h"

#define BUFFER_BYTES (2 << 20)
#define DRAIN_INTERVAL_MS 20
/* A sample costs a third of what the fault does. So each is sampled only up to this rate, and this burst. */
#define NS_PER_FAULT (50 * REGUL_US)
#define FAULTS_IN_BURST 32768
#define CLOCK_PERIOD_NS 1009000 /* not a multiple of the kernel's tick, to avoid aliasing */

static bool add_hardware(struct collector *collector, uint64_t period)
{
    struct regul_source sources[REGUL_MAX_SOURCES];
    collector->accesses = regul_mem_available() & ~REGUL_MEM_FAULTS;
    int count =
        collector->accesses & REGUL_MEM_READS
            ? regul_sources_find(
                  &(struct regul_mem_options){.accesses = collector->accesses, .period = period}, sources)
            : 0;
    collector->no_hardware = "this machine exposes no PMU that samples memory accesses";
    for (int i = 0; i < count; i++)
        if (regul_sampler_add(&collector->sampler, &sources[i], 0, REGUL_SCOPE_PROGRAMS) < 0) {
            collector->no_hardware = regul_mem_error();
            regul_sampler_close(&collector->sampler);
            return false;
        }
    if (count > 0)
        collector->source = sources[0].kind;
    return count > 0;
}

static int add_software(struct collector *collector, enum regul_source_kind kind, uint64_t period)
{
    struct regul_source source;
    regul_source_software(&source, kind, period);
    if (kind == REGUL_SOURCE_CLOCK)
        source.attr.sample_regs_user = operand_registers();
    return regul_sampler_add(&collector->sampler, &source, 0, REGUL_SCOPE_PROGRAMS);
}

static bool open_events(struct collector *collector, const struct collector_options *options)
{
    collector->source = REGUL_SOURCE_FAULTS;
    collector->all_faults = options->all_faults;
    collector->no_hardware = "--faults leaves the PMU alone";
    if (!options->no_hardware && add_hardware(collector, options->period))
        collector->no_hardware = NULL;
    else if (operand_registers() != 0 && add_software(collector, REGUL_SOURCE_CLOCK, CLOCK_PERIOD_NS) == 0)
        collector->source = REGUL_SOURCE_CLOCK;
    if (add_software(collector, REGUL_SOURCE_TASKS, 1) == 0 &&
        add_software(collector, REGUL_SOURCE_FAULTS, 1) == 0 &&
        (options->all_faults || add_software(collector, REGUL_SOURCE_FAULTS, FAULT_PERIOD) == 0) &&
        regul_sampler_map(&collector->sampler, BUFFER_BYTES) == 0)
        return true;
    regul_message("cannot sample memory: %s.", regul_mem_error());
    return false;
}

static void charge_fault(struct collector *collector, int64_t time_ns)
{
    collector->faults_paid_ns = MAX(collector->faults_paid_ns, time_ns) + NS_PER_FAULT;
    collector->samples_some_faults =
        !collector->all_faults && collector->faults_paid_ns - time_ns > FAULTS_IN_BURST * NS_PER_FAULT;
}

/* Two events sample the page faults, and the records of only one of them count at any time. */
static bool take_record(void *context, const struct regul_perf_record *record)
{
    struct collector *collector = context;
    bool fault = record->kind == REGUL_SOURCE_FAULTS;
    if (fault && (record->period > 1) != collector->samples_some_faults) {
        collector->must_stop_all_faults |= collector->samples_some_faults;
        return true;
    }
    bool taken = attribution_take(&collector->attribution, record);
    if (taken && fault && !collector->samples_some_faults)
        charge_fault(collector, (int64_t)record->sample.time_ns);
    return taken;
}

/* Returns false if it stopped at a half-written journal event, and must be called again. */
static bool drain(struct collector *collector)
{
    uint64_t now_ns = regul_now_ns();
    collector->attribution.stalled = false;
    regul_sampler_drain(&collector->sampler, now_ns, take_record, collector);
    if (collector->must_stop_all_faults)
        regul_sampler_stop_faults(&collector->sampler, 1);
    collector->must_stop_all_faults = false;
    attribution_catch_up(&collector->attribution, collector->attribution.stalled ? 0 : now_ns);
    return !collector->attribution.stalled;
}

static void *collect(void *argument)
{
    struct collector *collector = argument;
    for (bool done = true;
         regul_sampler_wait(&collector->sampler, collector->stop_fd, done ? DRAIN_INTERVAL_MS : 1);)
        done = drain(collector);
    regul_sampler_enable(&collector->sampler, false);
    while (!drain(collector))
        usleep(1000);
    return collector;
}

static bool start_thread(struct collector *collector)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    collector->stop_fd = eventfd(0, EFD_CLOEXEC);
    int code = collector->stop_fd < 0 ? errno : pthread_create(&collector->thread, NULL, collect, collector);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code)
        regul_message("cannot start a thread for the samples: %s.", strerror(code));
    return !code;
}

static struct rlimit inherited_files;

static void restore_file_limit(void)
{
    setrlimit(RLIMIT_NOFILE, &inherited_files);
}

/* A large machine needs more descriptors than the usual soft limit. Children get the original limit back. */
static void raise_file_limit(void)
{
    if (getrlimit(RLIMIT_NOFILE, &inherited_files) == 0 &&
        pthread_atfork(NULL, NULL, restore_file_limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited_files.rlim_max, inherited_files.rlim_max});
}

struct collector *collector_start(const struct collector_options *options)
{
    heap_failure_message = "out of memory, so there will be no memory profile.";
    struct collector *collector = heap_alloc(1, sizeof *collector);
    collector->stop_fd = -1;
    int result = attribution_open(&collector->attribution);
    if (result < 0) {
        regul_message("cannot make the memory that the program shares with regul: %s. Check 'ulimit -f' and "
                      "'ulimit -v'.",
                      strerror(-result));
        free(collector);
        return NULL;
    }
    raise_file_limit();
    if (open_events(collector, options) && start_thread(collector))
        return collector;
    collector_free(collector);
    return NULL;
}

bool collector_stop(struct collector *collector)
{
    void *finished;
    eventfd_write(collector->stop_fd, 1);
    pthread_join(collector->thread, &finished);
    for (size_t i = 0; i < collector->sampler.count; i++) {
        collector->lost += regul_stream_lost(&collector->sampler.streams[i]);
        collector->throttles += collector->sampler.streams[i].ring.throttles;
    }
    return finished;
}

void collector_free(struct collector *collector)
{
    if (collector->stop_fd >= 0)
        close(collector->stop_fd);
    regul_sampler_close(&collector->sampler);
    attribution_close(&collector->attribution);
    free(collector);
}
