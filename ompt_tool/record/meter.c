#include "ompt_tool/record/meter.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "ompt_tool/fold/share.h"
#include "ompt_tool/process/system_calls.h"

#define COUNTS_TOO_LOW "A counter could not be read on every thread at all times, so its values are too low."
#define MIN_PREEMPTION_NS (20 * REGUL_US)
#define SAMPLE_GAP_NS (20 * REGUL_MS)
#define LONG_INTERVAL_NS REGUL_MS

/* It belongs to a real thread. */
struct meter {
    struct regul_descriptor schedstat;
    int64_t charged_queued_ns;
    int64_t began_ns, began_cpu_ns, began_queued_ns;
    int64_t ended_cpu_ns, ended_queued_ns; /* at the end of the last sample */
    bool folded_since;                     /* the thread has since taken turns with its own team */
    struct regul_counter counters[LIVE_COUNTERS];
};

static _Thread_local struct meter *own_meter;
static _Thread_local bool closed;
static pthread_key_t exit_key;

static void close_meter(void *argument)
{
    struct meter *meter = argument;
    if (meter != own_meter) /* the parent's, in a forked child */
        return;
    own_meter = NULL;
    closed = true;
    SYSTEM_CALLS_OR_RETURN();
    regul_descriptor_close(&meter->schedstat);
    for (int i = 0; i < record_part.counter_count; i++)
        regul_counter_close(&meter->counters[i]);
    munmap(meter, sizeof *meter);
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, close_meter);
}

/* Hundreds of threads must not use up the descriptors that the program needs. */
static void open_schedstat(struct meter *meter)
{
    const char *path = "/proc/thread-self/schedstat";
    regul_descriptor_keep(&meter->schedstat,
                          regul_descriptor_may_keep() ? open(path, O_RDONLY | O_CLOEXEC) : -1);
    if (meter->schedstat.fd > getdtablesize() / 4)
        regul_descriptor_close(&meter->schedstat);
}

/* Returns NULL in a carried share, which runs on a thread that is not its own. */
static struct meter *find_meter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (self.share || closed)
        return NULL;
    if (own_meter)
        return own_meter;
    SYSTEM_CALLS_OR_RETURN(NULL);
    /* A worker's first malloc would reserve an arena. */
    void *memory = mmap(NULL, sizeof *own_meter, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    own_meter = memory;
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, own_meter);
    open_schedstat(own_meter);
    for (int i = 0; i < record_part.counter_count; i++)
        if (regul_counter_open(&own_meter->counters[i], record_part.counters[i]) < 0 ||
            regul_counter_start(&own_meter->counters[i]) < 0)
            record_note(COUNTS_TOO_LOW);
    return own_meter;
}

/* Without the scheduler's statistics, all time off a CPU counts as time in the run queue. */
static int64_t queued_ns(struct meter *meter)
{
    char text[96], *rest;
    SYSTEM_CALLS_OR_RETURN(0);
    if (meter->schedstat.fd && !regul_descriptor_held(&meter->schedstat))
        open_schedstat(meter);
    ssize_t length = meter->schedstat.fd ? pread(meter->schedstat.fd, text, sizeof text - 1, 0) : 0;
    if (length <= 0)
        return regul_now_ns() - regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    text[length] = '\0';
    (void)strtoll(text, &rest, 10);
    return strtoll(rest, NULL, 10);
}

static void read_counters(struct meter *meter, struct live_node *node)
{
    SYSTEM_CALLS_OR_RETURN();
    for (int i = 0; i < record_part.counter_count; i++) {
        int64_t count = regul_counter_stop(&meter->counters[i]);
        if (node && count > 0)
            node->counters[i] += count;
        else if (count < 0)
            record_note(COUNTS_TOO_LOW);
        regul_counter_start(&meter->counters[i]);
    }
}

int64_t record_meter_charge(struct live_node *node, int64_t gap_ns, bool waiting, bool by_turns)
{
    struct meter *meter = find_meter();
    if (meter && record_part.counter_count)
        read_counters(meter, waiting ? NULL : node);
    if (meter && by_turns)
        meter->folded_since = true;
    if (!meter || !by_turns || (gap_ns < MIN_PREEMPTION_NS && !waiting))
        return 0;
    int64_t before_ns = meter->charged_queued_ns;
    meter->charged_queued_ns = queued_ns(meter);
    return MIN(MAX(meter->charged_queued_ns - before_ns, 0), gap_ns);
}

bool record_meter_begin(const struct live_node *region, int64_t now_ns)
{
    struct meter *meter = now_ns - region->sampled_at_ns >= SAMPLE_GAP_NS ? find_meter() : NULL;
    if (!meter)
        return false;
    SYSTEM_CALLS_OR_RETURN(false);
    meter->began_queued_ns = queued_ns(meter);
    meter->began_cpu_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    meter->began_ns = regul_now_ns();
    return true;
}

/* A sample of short work would hardly ever meet a preemption, and it misses the wait for a CPU before the
 * work begins. So it takes the proportion of waiting to running from the whole time since the last sample. */
void record_meter_end(struct live_node *region)
{
    struct meter *meter = own_meter;
    if (!meter)
        return;
    SYSTEM_CALLS_OR_RETURN();
    int64_t all_cpu_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = regul_now_ns();
    int64_t all_queued_ns = queued_ns(meter), length_ns = now_ns - meter->began_ns;
    int64_t cpu_ns = all_cpu_ns - meter->began_cpu_ns, waited_ns = all_queued_ns - meter->began_queued_ns;
    if (length_ns < LONG_INTERVAL_NS && meter->ended_cpu_ns && !meter->folded_since) {
        int64_t gap_queued_ns = MAX(all_queued_ns - meter->ended_queued_ns, 0);
        int64_t runnable_ns = MAX(all_cpu_ns - meter->ended_cpu_ns + gap_queued_ns, 1);
        waited_ns = MIN(cpu_ns + waited_ns, length_ns) * (1000 * gap_queued_ns / runnable_ns) / 1000;
    }
    waited_ns = MIN(MAX(waited_ns, 0), length_ns);
    region->sampled_ns += length_ns;
    region->queued_ns += waited_ns;
    region->cpu_ns += MIN(cpu_ns, length_ns - waited_ns);
    region->sampled_at_ns = length_ns < LONG_INTERVAL_NS ? now_ns : 0;
    meter->ended_cpu_ns = all_cpu_ns;
    meter->ended_queued_ns = all_queued_ns;
    meter->folded_since = false;
}

void record_meter_after_fork(void)
{
    struct meter *meter = own_meter;
    own_meter = NULL;
    SYSTEM_CALLS_OR_RETURN();
    if (meter)
        regul_descriptor_close(&meter->schedstat);
}
