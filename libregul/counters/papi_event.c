#include "libregul/counters/papi_event.h"

#include <errno.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/bundled.h"
#include "libregul/base/private_library.h"

#define FUNCTIONS(X)                                                                                         \
    X(PAPI_library_init)                                                                                     \
    X(PAPI_thread_init)                                                                                      \
    X(PAPI_unregister_thread)                                                                                \
    X(PAPI_create_eventset)                                                                                  \
    X(PAPI_event_name_to_code)                                                                               \
    X(PAPI_add_event)                                                                                        \
    X(PAPI_cleanup_eventset)                                                                                 \
    X(PAPI_destroy_eventset)                                                                                 \
    X(PAPI_start)                                                                                            \
    X(PAPI_read)                                                                                             \
    X(PAPI_stop)                                                                                             \
    X(PAPI_get_event_info)                                                                                   \
    X(PAPI_get_component_index)                                                                              \
    X(PAPI_get_component_info)

static struct {
    FUNCTIONS(REGUL_FUNCTION_FIELD)
} functions;

/* PAPI's tables of event names are not safe to search from two threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *library;
static bool started;
static _Atomic bool left_to_program;
static _Atomic unsigned long long objects_checked;
static __thread int open_sets;

static int check_object(struct dl_phdr_info *object, size_t size, void *objects_loaded)
{
    (void)size;
    *(unsigned long long *)objects_loaded = object->dlpi_adds;
    if (object->dlpi_adds == objects_checked)
        return 1;
    if (regul_object_needs(object, "libpapi.so"))
        left_to_program = true;
    return left_to_program;
}

/* A plug-in or a Python module that uses PAPI may be loaded at any time. */
static bool program_uses_papi(void)
{
    unsigned long long objects_loaded = 0;
    if (!left_to_program) {
        dl_iterate_phdr(check_object, &objects_loaded);
        objects_checked = objects_loaded;
    }
    return left_to_program;
}

static int load(void)
{
    char soname[32]; /* PAPI starts only for a caller that was built for its own release */
    snprintf(soname, sizeof soname, "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION));
    if (dlopen(soname, RTLD_LAZY | RTLD_NOLOAD)) {
        left_to_program = true;
        return -EBUSY;
    }
    library = regul_bundled_open(soname);
    bool found = library;
    FUNCTIONS(REGUL_FUNCTION_FIND)
    if (found) {
        regul_give_own_strtok("libpapi.so");
        regul_give_own_strtok("libpfm.so");
        return 0;
    }
    dlerror(); /* clears the error, which the program would otherwise see */
    if (library)
        dlclose(library);
    library = NULL;
    return -ELIBACC;
}

static unsigned long thread_id(void)
{
    return gettid();
}

static int start_papi(void)
{
    int result = program_uses_papi() ? -EBUSY : library ? 0 : load();
    if (result == 0 && !started)
        started = functions.PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
                  functions.PAPI_thread_init(thread_id) == PAPI_OK;
    return result == 0 && !started ? -ELIBACC : result;
}

static int to_errno(int papi_result)
{
    switch (papi_result) {
    case PAPI_OK:
        return 0;
    case PAPI_ENOEVNT:
    case PAPI_EINVAL:
    case PAPI_ENOCMP:
    case PAPI_ECMP_DISABLED:
    case PAPI_ENOSUPP:
        return -EOPNOTSUPP;
    case PAPI_EPERM:
        return -EACCES;
    case PAPI_EISRUN:
        return -EBUSY;
    default:
        return -EIO;
    }
}

static void destroy_set(struct regul_papi_event *event)
{
    functions.PAPI_cleanup_eventset(event->set);
    functions.PAPI_destroy_eventset(&event->set);
    if (--open_sets == 0)
        functions.PAPI_unregister_thread();
}

static int open_canary(struct regul_papi_event *event)
{
    struct stat status;
    event->canary_fd = memfd_create("regul", MFD_CLOEXEC);
    if (event->canary_fd < 0 || fstat(event->canary_fd, &status) < 0)
        return -errno;
    event->canary_inode = status.st_ino;
    return 0;
}

static bool canary_lives(const struct regul_papi_event *event)
{
    struct stat status;
    return fstat(event->canary_fd, &status) == 0 && status.st_ino == event->canary_inode &&
           status.st_nlink == 0;
}

static int open_set(struct regul_papi_event *event, const char *name)
{
    event->set = PAPI_NULL;
    int result = to_errno(functions.PAPI_create_eventset(&event->set));
    if (result < 0)
        return result;
    open_sets++;
    int code;
    result = functions.PAPI_event_name_to_code(name, &code) == PAPI_OK
                 ? to_errno(functions.PAPI_add_event(event->set, code))
                 : -ENXIO;
    if (result == 0)
        result = open_canary(event);
    if (result < 0)
        destroy_set(event);
    return result;
}

int regul_papi_event_open(struct regul_papi_event *event, const char *name)
{
    pthread_mutex_lock(&lock);
    int result = start_papi();
    if (result == 0)
        result = open_set(event, name);
    pthread_mutex_unlock(&lock);
    return result;
}

int regul_papi_event_start(struct regul_papi_event *event)
{
    if (program_uses_papi())
        return -EBUSY;
    if (!canary_lives(event))
        return -EBADF;
    int result = to_errno(functions.PAPI_start(event->set));
    /* Not every component starts from zero. */
    if (result == 0 && (result = to_errno(functions.PAPI_read(event->set, &event->at_start))) < 0)
        functions.PAPI_stop(event->set, NULL);
    return result;
}

int64_t regul_papi_event_stop(struct regul_papi_event *event)
{
    if (!canary_lives(event))
        return -EBADF;
    /* PAPI pins its events, so they are never multiplexed: one that found no counter fails here. One whose
     * thread ran on another kind of core does not fail, and is too low. */
    long long events = 0;
    int result = to_errno(functions.PAPI_stop(event->set, &events));
    return result < 0 ? result : events < event->at_start ? -EAGAIN : events - event->at_start;
}

void regul_papi_event_close(struct regul_papi_event *event)
{
    if (!canary_lives(event))
        return;
    close(event->canary_fd);
    pthread_mutex_lock(&lock);
    if (!program_uses_papi()) /* the program may have restarted PAPI and reused this set's number */
        destroy_set(event);
    pthread_mutex_unlock(&lock);
}

void regul_papi_event_forget(struct regul_papi_event *event)
{
    if (event && canary_lives(event))
        close(event->canary_fd);
    pthread_mutex_init(&lock, NULL);
    started = false; /* PAPI sees the new process id, and starts from nothing */
    open_sets = 0;
}

static bool papi_is_ready(void)
{
    pthread_mutex_lock(&lock);
    int result = start_papi();
    pthread_mutex_unlock(&lock);
    return result == 0;
}

bool regul_papi_preset(int index, PAPI_event_info_t *info)
{
    return papi_is_ready() && functions.PAPI_get_event_info(PAPI_PRESET_MASK | index, info) == PAPI_OK;
}

const char *regul_papi_cpu_problem(void)
{
    if (!papi_is_ready())
        return "PAPI cannot be loaded";
    const PAPI_component_info_t *component =
        functions.PAPI_get_component_info(functions.PAPI_get_component_index("perf_event"));
    if (!component)
        return "PAPI was built without its perf_event component";
    return component->disabled ? component->disabled_reason : NULL;
}
