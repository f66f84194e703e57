#include "libregul/counters/sensor.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "libregul/counters/counter.h"

struct sensor {
    struct regul_counter counter;
    int depth;
    int failure;  /* of the last start */
    bool no_papi; /* PAPI has failed this thread once, and may still think that it is counting */
};

static const struct regul_model *_Atomic used_model;
static const char *hybrid_event; /* the model's kernel event, if it counts on only one kind of core */
static pthread_key_t exit_key;
static __thread struct sensor local;

static void close_at_exit(void *sensor)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    if (used_model)
        regul_counter_close(&((struct sensor *)sensor)->counter);
}

/* The inherited counter still counts the parent's thread. */
static void forget_parent(void)
{
    if (!used_model)
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    regul_papi_event_forget(local.counter.source == REGUL_COUNTER_PAPI ? &local.counter.papi : NULL);
    if (local.counter.source == REGUL_COUNTER_KERNEL)
        regul_counter_close(&local.counter);
    local = (struct sensor){.depth = local.depth, .failure = local.depth ? -EAGAIN : 0};
    pthread_setcancelstate(cancel_state, NULL);
}

/* Hundreds of threads must not use up the descriptors that the program needs. */
static bool takes_too_many_descriptors(const struct regul_counter *counter)
{
    struct rlimit limit;
    int fd = counter->source == REGUL_COUNTER_PAPI ? counter->papi.canary_fd : counter->kernel.fd;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd > limit.rlim_cur / 2;
}

static int open_and_start(const char *name)
{
    int result = regul_counter_open(&local.counter, name);
    if (result == 0)
        result = takes_too_many_descriptors(&local.counter) ? -EMFILE : regul_counter_start(&local.counter);
    if (result < 0)
        regul_counter_close(&local.counter);
    else if (name == hybrid_event)
        local.counter.kernel.unscaled = true;
    return result;
}

static int start(void)
{
    int result = 0;
    if (local.counter.source != REGUL_COUNTER_CLOSED) {
        result = regul_counter_start(&local.counter);
        if (result == 0)
            return 0;
        local.no_papi |= local.counter.source == REGUL_COUNTER_PAPI;
        regul_counter_close(&local.counter);
    } else if (local.failure < 0 && local.failure != -EAGAIN) {
        return local.failure;
    }
    pthread_setspecific(exit_key, &local);
    if (hybrid_event)
        return open_and_start(hybrid_event);
    if (!local.no_papi)
        result = open_and_start(used_model->event);
    if (result < 0 && used_model->kernel_event[0])
        result = open_and_start(used_model->kernel_event);
    return result;
}

/* On a hybrid CPU the model describes one kind of core. A thread on another kind counts nothing, and its
 * region would seem to scale perfectly. Only the kernel's times show that, so PAPI is not used there. */
static int choose_hybrid_event(const struct regul_model *model)
{
    const char *event = model->kernel_event[0] ? model->kernel_event : model->event;
    cpu_set_t counted, allowed;
    if (!regul_counter_cpus(event, &counted))
        return 0;
    if (!regul_kernel_event_parse(event, &(struct perf_event_attr){0}) ||
        sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return -EXDEV;
    hybrid_event = event;
    CPU_AND(&counted, &counted, &allowed);
    return CPU_EQUAL(&counted, &allowed) ? 0 : -EXDEV;
}

const char *regul_sensor_use(const struct regul_model *model)
{
    int saved_errno = errno;
    int result = choose_hybrid_event(model);
    if (result == 0)
        result = -pthread_key_create(&exit_key, close_at_exit);
    if (result == 0)
        result = -pthread_atfork(NULL, NULL, forget_parent);
    if (result == 0) {
        used_model = model;
        regul_sensor_start();
        int64_t events = regul_sensor_stop();
        result = events < 0 && events != -EAGAIN ? events : 0;
    }
    errno = saved_errno;
    return result < 0 ? regul_counter_error(result) : NULL;
}

void regul_sensor_abandon(void)
{
    used_model = NULL;
}

void regul_sensor_start(void)
{
    int saved_errno = errno;
    if (local.depth++ == 0)
        local.failure = used_model ? start() : -ENODEV;
    errno = saved_errno;
}

int64_t regul_sensor_stop(void)
{
    if (--local.depth > 0 || local.failure < 0)
        return local.failure;
    int saved_errno = errno;
    int64_t events = regul_counter_stop(&local.counter);
    errno = saved_errno;
    return events < 0 ? -EAGAIN : events; /* the next start finds out whether the failure is permanent */
}
