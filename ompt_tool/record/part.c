#include "ompt_tool/record/part.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "libregul/sys/limits.h"
#include "libregul/sys/machine.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/process/daemon_log.h"
#include "ompt_tool/process/system_calls.h"

#define GROWTH_BYTES ((size_t)64 << 10)
#define NOTE_BYTES 4096 /* kept free, so that a full file can say so */
#define SCRATCH_BYTES ((size_t)64 << 10)
#define MAX_NOTES 32

bool record_on;
struct record_part record_part;

static struct state {
    pthread_mutex_t lock;
    struct live_process *_Atomic live;
    atomic_bool failed;
    bool full;
    size_t used, backed, capacity;
    int64_t began_ns;
    const char *notes[MAX_NOTES];
    struct known {
        struct known *next;
        uint64_t identity;
        live_ref ref;
    } * objects;
    char *scratch;
    size_t scratch_left;
} state = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static struct regul_launcher launch;

/* The child may be in the middle of a recorded call, so the addresses stay valid. */
static void after_fork_in_child(void)
{
    if (record_part.base && system_calls_allowed())
        (void)mmap(record_part.base, state.capacity, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
    record_part.base = NULL;
    daemon_log_begin(NULL);
    state = (struct state){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .began_ns = regul_now_ns()};
}

static void read_counters(const char *list)
{
    static char *names; /* the counters point into it */
    char *rest = names = list ? strdup(list) : NULL;
    for (char *name; rest && record_part.counter_count < LIVE_COUNTERS && (name = strsep(&rest, ","));)
        if (*name)
            record_part.counters[record_part.counter_count++] = name;
    if (record_part.counter_count)
        compatibility_rule_out_carry("counters are recorded for each thread");
}

static bool configure(void)
{
    if (!regul_variable(REGUL_OUT_VARIABLE) && !regul_variable(REGUL_RUN_VARIABLE))
        return false;
    system_calls_check_inherited_filter();
    SYSTEM_CALLS_OR_RETURN(false);
    if (!system_calls_are_safe(filter_probe_recording) ||
        (regul_variable(REGUL_COUNTERS_VARIABLE) && !system_calls_are_safe(filter_probe_counting))) {
        regul_message(
            "a seccomp filter forbids system calls that recording needs. The program runs unrecorded.");
        return false;
    }
    if (regul_variable(REGUL_OUT_VARIABLE)) {
        char error[PATH_MAX + 256];
        int fd = regul_run_claim(error, sizeof error);
        if (fd < 0) {
            regul_message("%s. The program runs unrecorded.", error);
            return false;
        }
        close(fd);
    }
    const char *run = regul_variable(REGUL_RUN_VARIABLE), *trace = regul_variable(REGUL_TRACE_VARIABLE);
    if (!run || !(record_part.run = strdup(run)))
        return false;
    state.began_ns = regul_now_ns();
    if (trace)
        regul_parse_switch(trace, &record_part.traced);
    regul_launcher_read(&launch);
    regul_run_filter(run, &record_part.filter);
    read_counters(regul_variable(REGUL_COUNTERS_VARIABLE));
    return pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
}

bool record_configure(void)
{
    static bool configured;
    if (!configured) {
        configured = true;
        record_on = !getauxval(AT_SECURE) && configure();
        system_state.recorded = record_on;
    }
    return record_on;
}

bool record_reserve_disk(int fd, size_t from, size_t to)
{
    struct rlimit limit; /* growth past it would raise SIGXFSZ */
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && to <= limit.rlim_cur &&
           !(errno = posix_fallocate(fd, (off_t)from, (off_t)(to - from)));
}

/* The mapping stays inaccessible beyond the file's end. Valgrind's search for leaks would otherwise take a
 * SIGBUS for every word there. */
static bool allow_access(char *base, size_t size)
{
    return mprotect(base, size, PROT_READ | PROT_WRITE) == 0;
}

/* The file is opened anew, since the program may close any descriptor. */
static bool grow(size_t size)
{
    char path[PATH_MAX];
    SYSTEM_CALLS_OR_RETURN(false);
    size = roundup(size + size / 4, GROWTH_BYTES);
    if (size > state.capacity || !regul_run_path(path, "%s/live", record_part.folder))
        return false;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool grown = record_reserve_disk(fd, state.backed, size) && allow_access(record_part.base, size);
    close(fd);
    if (grown)
        state.backed = size;
    return grown;
}

static void *take(size_t size)
{
    struct live_head *head = (void *)(record_part.base + state.used);
    head->size = size;
    state.used += size;
    return head;
}

void *record_allocate(size_t size)
{
    size = roundup(size, LIVE_UNIT);
    pthread_mutex_lock(&state.lock);
    size_t needed = state.used + size + NOTE_BYTES;
    void *record =
        record_part.base && !state.full && (needed <= state.backed || grow(needed)) ? take(size) : NULL;
    if (!record && record_part.base) {
        state.full = true;
        record_note(system_calls_allowed()
                        ? "Later call paths are missing: the disk is full, or the profile has "
                          "reached 256 MiB or its part of the program's memory limit."
                        : RECORD_SANDBOXED);
    }
    pthread_mutex_unlock(&state.lock);
    return record;
}

live_ref record_publish(void *record, enum live_type type)
{
    if (record) /* a reader that sees the type sees the fields */
        __atomic_store_n(&((struct live_head *)record)->type, type, __ATOMIC_RELEASE);
    return record_ref(record);
}

static live_ref fill_text(struct live_text *record, const char *text, size_t length, enum live_type type)
{
    if (record)
        memcpy(record->text, text, record->length = length);
    return record_publish(record, type);
}

live_ref record_text(const char *text, size_t length)
{
    return fill_text(record_allocate(sizeof(struct live_text) + length + 1), text, length, LIVE_TEXT);
}

void record_note(const char *sentence)
{
    size_t length = strlen(sentence), size = roundup(sizeof(struct live_text) + length + 1, LIVE_UNIT);
    pthread_mutex_lock(&state.lock);
    int at = 0;
    while (at < MAX_NOTES && state.notes[at] && state.notes[at] != sentence)
        at++;
    if (at < MAX_NOTES && !state.notes[at] && record_part.base && state.used + size < state.backed) {
        state.notes[at] = sentence;
        fill_text(take(size), sentence, length, LIVE_NOTE);
    }
    pthread_mutex_unlock(&state.lock);
}

static void *map_scratch(size_t length)
{
    SYSTEM_CALLS_OR_RETURN(MAP_FAILED);
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *record_scratch(size_t size)
{
    size = roundup(size, LIVE_UNIT);
    pthread_mutex_lock(&state.lock);
    if (size > state.scratch_left) {
        size_t length = MAX(size, SCRATCH_BYTES);
        state.scratch = map_scratch(length);
        state.scratch_left = state.scratch == MAP_FAILED ? 0 : length;
    }
    void *memory = size <= state.scratch_left ? state.scratch + (state.scratch_left -= size) : NULL;
    pthread_mutex_unlock(&state.lock);
    return memory;
}

static live_ref add_object(const char *name)
{
    char path[PATH_MAX];
    struct stat status = {0};
    SYSTEM_CALLS_OR_RETURN(0);
    if (!realpath(name[0] ? name : "/proc/self/exe", path))
        snprintf(path, sizeof path, "%s", name[0] ? name : program_invocation_name);
    stat(path, &status);
    struct live_object *object = record_allocate(sizeof *object + strlen(path) + 1);
    if (object) {
        object->size = status.st_size;
        object->changed_ns = status.st_mtim.tv_sec * REGUL_SECOND + status.st_mtim.tv_nsec;
        memcpy(object->path, path, strlen(path));
    }
    return record_publish(object, LIVE_OBJECT);
}

struct live_address record_address(const void *code)
{
    struct elf_object object;
    if (!code || !elf_find(&object, code))
        return (struct live_address){0};
    uint64_t identity = elf_identity(&object);
    pthread_mutex_lock(&state.lock);
    struct known *known = state.objects;
    while (known && known->identity != identity)
        known = known->next;
    if (!known && (known = record_scratch(sizeof *known))) {
        *known = (struct known){state.objects, identity, add_object(object.name)};
        state.objects = known;
    }
    pthread_mutex_unlock(&state.lock);
    return (struct live_address){known ? known->ref : 0, (uintptr_t)code - object.base};
}

/* A process that replaces itself keeps its id, and ids are reused. */
static bool make_folder(const char *host)
{
    char *folder = record_scratch(PATH_MAX);
    if (!(record_part.folder = folder) || !regul_run_path(folder, "%s/parts", record_part.run) ||
        (mkdir(folder, 0777) < 0 && errno != EEXIST))
        return false;
    for (int n = 0; regul_run_path(folder, "%s/parts/%s-%d-%d", record_part.run, host, getpid(), n); n++) {
        if (mkdir(folder, 0777) == 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* The mapping keeps the lock, which tells others that the process still runs. */
static bool map_live(void)
{
    char path[PATH_MAX];
    if (!regul_run_path(path, "%s/live", record_part.folder))
        return false;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    flock(fd, LOCK_EX);
    char *base = MAP_FAILED;
    size_t spare = regul_limits_spare_memory();
    state.capacity = MAX(MIN(spare, LIVE_MAX_BYTES), GROWTH_BYTES);
    if (record_reserve_disk(fd, 0, GROWTH_BYTES))
        base = mmap(NULL, state.capacity, PROT_NONE, MAP_SHARED, fd, 0);
    if (base != MAP_FAILED && !allow_access(base, GROWTH_BYTES)) {
        munmap(base, state.capacity);
        base = MAP_FAILED;
    }
    int failure = errno;
    close(fd);
    if (base == MAP_FAILED) {
        unlink(path);
        rmdir(record_part.folder);
        errno = failure;
        return false;
    }
    madvise(base, state.capacity, MADV_DONTDUMP);
    record_part.base = base;
    state.used = sizeof(struct live_process);
    state.backed = GROWTH_BYTES;
    return true;
}

/* A child of vfork shares the memory, but has limits of its own. */
static void shrink(bool keeps_spare)
{
    SYSTEM_CALLS_OR_RETURN();
    if (state.live->pid != getpid())
        return;
    pthread_mutex_lock(&state.lock);
    size_t spare = keeps_spare ? regul_limits_spare_memory() : 0, before = state.capacity;
    state.capacity = MIN(MAX(spare / GROWTH_BYTES * GROWTH_BYTES, state.backed), before);
    if (state.capacity < before)
        munmap(record_part.base + state.capacity, before - state.capacity);
    pthread_mutex_unlock(&state.lock);
}

void record_fit_memory_limit(void)
{
    if (record_on && state.live)
        shrink(true);
}

void record_stop_growing(void)
{
    if (record_on && state.live)
        shrink(false);
}

struct live_track *record_track(uint32_t thread, int64_t from_ns)
{
    struct live_track *track = record_allocate(sizeof *track);
    if (track)
        live_track_begin(track, thread, state.began_ns, from_ns);
    record_publish(track, LIVE_TRACK);
    return track;
}

static void describe_cpus(const cpu_set_t *allowed)
{
    struct live_cpus *cpus = record_allocate(sizeof *cpus);
    if (cpus)
        cpus->allowed = *allowed;
    record_publish(cpus, LIVE_CPUS);
}

static void describe(struct live_process *live)
{
    static char words[16384];
    struct regul_machine machine = {0};
    regul_machine_read(&machine);
    live->version = LIVE_VERSION;
    live->pid = getpid();
    live->parent_pid = getppid();
    live->rank = launch.rank;
    live->ranks = launch.size;
    live->cpus = machine.cpus;
    live->usable_cores = machine.usable;
    live->traced = record_part.traced;
    live->began_ns = state.began_ns;
    live->epoch_ns = regul_clock_ns(CLOCK_REALTIME) - regul_now_ns();
    ssize_t length = regul_read_file("/proc/self/cmdline", words, sizeof words);
    live->command = record_text(words, MAX(length, 0));
    length = 0;
    for (int i = 0; i < record_part.counter_count; i++)
        length += snprintf(words + length, 256, "%.200s", record_part.counters[i]) + 1;
    live->counters = record_text(words, length);
    describe_cpus(&machine.allowed);
    atomic_thread_fence(memory_order_release); /* a reader that sees the magic sees the rest */
    memcpy(live->magic, LIVE_MAGIC, sizeof live->magic);
}

static void open_part(void)
{
    char host[sizeof state.live->host] = "";
    SYSTEM_CALLS_OR_RETURN();
    gethostname(host, sizeof host - 1);
    if (!make_folder(regul_plain_name(host)) || !map_live()) {
        regul_message("cannot record in %s: %s. The program runs unrecorded.", record_part.run,
                      strerror(errno));
        return;
    }
    struct live_process *live = (void *)record_part.base;
    memcpy(live->host, host, sizeof host);
    describe(live);
    daemon_log_begin(record_track(LIVE_DAEMON_TRACK, state.began_ns));
    state.live = live;
}

struct live_process *record_process(void)
{
    if (!state.live && !state.failed) {
        pthread_mutex_lock(&state.lock);
        if (!state.live && !state.failed)
            open_part();
        state.failed = !state.live;
        pthread_mutex_unlock(&state.lock);
    }
    return state.live;
}

/* A child of vfork shares the memory, and is not the process that ends. */
__attribute__((destructor)) void record_close(void)
{
    struct live_process *live = record_on ? state.live : NULL;
    if (live && !system_calls_allowed())
        record_note(RECORD_SANDBOXED);
    if (live && (!system_calls_allowed() || live->pid == getpid())) {
        live->ended_ns = regul_now_ns();
        daemon_log_set((struct live_levels){0}, live->ended_ns);
        live->complete = true;
    }
}
