/* A traffic session: the counters of every memory controller, summed by node. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "libregul/counters/kernel_event.h"
#include "libregul/mem/error.h"
#include "libregul/mem/sources.h"
#include "libregul/sys/nodes.h"
#include "libregul/sys/perf.h"

struct open_counter {
    int fd, node;
    bool writes;
    double bytes_per_count;
};

struct regul_traffic_session {
    struct regul_nodes nodes;
    cpu_set_t counted; /* nodes */
    struct open_counter *counters;
    size_t count;
};

static int open_counter(void *context, const struct regul_traffic_counter *counter)
{
    struct regul_traffic_session *session = context;
    struct open_counter *counters = reallocarray(session->counters, session->count + 1, sizeof *counters);
    if (!counters)
        return regul_mem_out_of_memory();
    session->counters = counters;
    struct perf_event_attr attr = counter->attr;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int fd = regul_perf_open(&attr, -1, counter->cpu, -1);
    if (fd < 0)
        return regul_mem_refused(
            -fd, "counting traffic needs CAP_PERFMON, or kernel.perf_event_paranoid at 0 or below");
    int node = session->nodes.of_cpu[counter->cpu];
    CPU_SET(node, &session->counted);
    counters[session->count++] = (struct open_counter){fd, node, counter->writes, counter->bytes_per_count};
    return 0;
}

int regul_traffic_open(struct regul_traffic_session **session)
{
    if (!session)
        return regul_mem_fail(EINVAL, "the session is NULL");
    *session = calloc(1, sizeof **session);
    if (!*session)
        return regul_mem_out_of_memory();
    regul_nodes_read(&(*session)->nodes);
    int result = regul_traffic_counters(open_counter, *session);
    if (result == 0 && (*session)->count == 0)
        result = regul_mem_fail(ENODEV, "this machine exposes no counters of its memory controllers "
                                        "(uncore_imc or amd_umc)");
    if (result < 0) {
        regul_traffic_close(*session);
        *session = NULL;
    }
    return result;
}

static int sum_node(const struct regul_traffic_session *session, int node, struct regul_traffic *traffic)
{
    *traffic = (struct regul_traffic){.node = node};
    for (size_t i = 0; i < session->count; i++) {
        const struct open_counter *counter = &session->counters[i];
        struct regul_kernel_reading reading;
        if (counter->node != node)
            continue;
        if (read(counter->fd, &reading, sizeof reading) != sizeof reading)
            return regul_mem_fail(EIO, "a memory controller's counter cannot be read");
        int64_t count =
            reading.enabled_ns ? regul_kernel_event_scale(&(struct regul_kernel_reading){0}, &reading) : 0;
        if (count < 0)
            return regul_mem_fail(EAGAIN, "other programs had the counters for nearly all of the time");
        *(counter->writes ? &traffic->written_bytes : &traffic->read_bytes) +=
            count * counter->bytes_per_count;
        traffic->scaled |= reading.running_ns < reading.enabled_ns;
    }
    return 0;
}

int regul_traffic_read(struct regul_traffic_session *session, struct regul_traffic *nodes, size_t count)
{
    if (!session || (count && !nodes))
        return regul_mem_fail(EINVAL, "the session or the nodes are NULL");
    int result = 0;
    size_t filled = 0;
    for (int node = 0; node < CPU_SETSIZE && filled < count && result == 0; node++)
        if (CPU_ISSET(node, &session->counted))
            result = sum_node(session, node, &nodes[filled++]);
    return result < 0 ? result : CPU_COUNT(&session->counted);
}

void regul_traffic_close(struct regul_traffic_session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->count; i++)
        close(session->counters[i].fd);
    free(session->counters);
    free(session);
}
