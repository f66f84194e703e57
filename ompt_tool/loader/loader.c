#include "ompt_tool/loader/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/guard.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "ompt_tool/loader/hook.h"
#include "ompt_tool/loader/initial_objects.h"
#include "ompt_tool/loader/rebind.h"

#define FIRST_CAPACITY 64

struct known_object {
    struct dl_phdr_info info;
    uint64_t identity;
    uintptr_t start, end;
    struct runtime *runtime; /* the one that it was bound to when it was loaded, where there was a choice */
    bool present, fresh;
};

struct counters {
    unsigned long long adds, subs;
};

atomic_uint loader_generation;
bool loader_has_mpi;
const struct link_map *_Atomic loader_last_initial_object;
struct runtime *_Atomic loader_definers[ENTRY_COUNT];

/* Scans run under the dynamic loader's lock. This one guards the tables against readers, and nothing that
 * could wait for the loader is called under it. */
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_object first_objects[FIRST_CAPACITY], *objects = first_objects;
static int object_count, object_capacity = FIRST_CAPACITY;
static struct runtime *runtimes;
static atomic_int runtime_count;
static struct runtime *_Atomic only_runtime; /* set while there is just one, and it is kept loaded */
static atomic_ullong scanned_changes;
static bool constructed, scanning;

static int read_counters(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    *(struct counters *)context = (struct counters){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

static bool unchanged(struct counters *counters)
{
    elf_each_object(read_counters, counters);
    return counters->adds + counters->subs == scanned_changes;
}

/* The loader's list is locked meanwhile, so this must not call malloc, which the program may have replaced.
 */
static bool grow_objects(void)
{
    size_t bytes = object_capacity * sizeof *objects;
    void *larger = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (larger == MAP_FAILED)
        return false;
    memcpy(larger, objects, bytes);
    if (objects != first_objects)
        munmap(objects, bytes);
    objects = larger;
    object_capacity *= 2;
    return true;
}

struct scan {
    int cursor;
    bool unloads; /* objects have been unloaded, so the known ones must be checked again */
    int known_count;
};

static int note_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct scan *scan = context;
    if (!scan->unloads && scan->cursor < scan->known_count) {
        scan->cursor++;
        return 0;
    }
    struct elf_object object;
    elf_open(&object, info);
    uint64_t identity = elf_identity(&object);
    int index = scan->cursor; /* the loader keeps its order, and adds at the end */
    while (index < scan->known_count &&
           (objects[index].start != object.start || objects[index].identity != identity))
        index++;
    if (index < scan->known_count) {
        scan->cursor = index + 1;
        objects[index].info = *info;
        objects[index].present = true;
    } else if (object_count < object_capacity || grow_objects()) {
        objects[object_count++] =
            (struct known_object){*info, identity, object.start, object.end, NULL, true, true};
    }
    return 0;
}

static bool still_loaded(const struct runtime *runtime)
{
    for (int i = 0; i < object_count; i++)
        if (objects[i].start == runtime->object.start && !objects[i].fresh)
            return true;
    return false;
}

/* A runtime that could be unloaded was never used, so only these tables point to it. */
static void drop_unloaded(void)
{
    int kept = 0;
    for (int i = 0; i < object_count; i++)
        if (objects[i].present)
            objects[kept++] = objects[i];
    object_count = kept;
    for (struct runtime **link = &runtimes, *runtime; (runtime = *link);) {
        if (still_loaded(runtime)) {
            link = &runtime->next;
            continue;
        }
        for (int i = 0; i < object_count; i++)
            if (objects[i].runtime == runtime)
                objects[i].runtime = NULL;
        *link = runtime->next;
        runtime_count--;
        hook_release(runtime);
        free(runtime);
    }
}

static void add_runtimes(void)
{
    struct runtime **link = &runtimes;
    while (*link)
        link = &(*link)->next;
    bool after_regul = false;
    for (int i = 0; i < object_count; i++) {
        if (elf_is_regul(objects[i].info.dlpi_phdr)) {
            after_regul = true;
        } else if (objects[i].fresh) {
            struct elf_object object;
            elf_open(&object, &objects[i].info);
            loader_has_mpi |= elf_defines(&object, "PMPI_Init");
            if ((*link = runtime_recognise(&object))) {
                (*link)->after_regul = after_regul;
                link = &(*link)->next;
                runtime_count++;
                only_runtime = NULL;
            }
        }
    }
}

static void update_tables(bool unloads)
{
    struct scan scan = {.unloads = unloads, .known_count = object_count};
    for (int i = 0; i < object_count; i++) {
        objects[i].present = !unloads;
        objects[i].fresh = false;
    }
    elf_each_object(note_object, &scan);
    if (unloads)
        drop_unloaded();
    add_runtimes();
}

/* A library that is preloaded or linked comes before libc. Otherwise libomp has opened regul as an OMPT
 * tool. */
static bool came_with_program(void)
{
    for (int i = 0; i < object_count && !elf_is_regul(objects[i].info.dlpi_phdr); i++) {
        struct elf_object object;
        elf_open(&object, &objects[i].info);
        if (elf_is_libc(&object))
            return false;
    }
    return true;
}

/* Nothing is redirected in a program that has no OpenMP runtime. */
static void install_hooks(void)
{
    for (struct runtime *runtime = runtimes; runtime; runtime = runtime->next) {
        if (!runtime->complete || runtime->hooks_tried)
            continue;
        runtime->hooks_tried = true;
        loader_callbacks.on_runtime(runtime, runtime->after_regul || came_with_program());
    }
}

/* The caller holds the loader's lock, or the program is still starting. */
static void rescan(void)
{
    static unsigned long long scanned_subs;
    static const struct link_map *last_initial;
    struct counters counters;
    if (scanning || unchanged(&counters))
        return;
    int saved_errno = errno;
    scanning = true;
    bool unloads = counters.subs != scanned_subs, first_scan = object_count == 0;
    pthread_mutex_lock(&tables_lock);
    update_tables(unloads);
    pthread_mutex_unlock(&tables_lock);
    install_hooks();

    /* An object that was closed and opened again looks as it did, but its slots are new. */
    const char *root = NULL;
    for (int i = 0; i < object_count; i++) {
        struct known_object *known = &objects[i];
        if (known->fresh && !root && !first_scan)
            root = known->info.dlpi_name;
        if (!(known->fresh || unloads) || elf_is_regul(known->info.dlpi_phdr))
            continue;
        struct elf_object object;
        elf_open(&object, &known->info);
        const char *scope = known->fresh ? root : object.name;
        GUARD(host_weak_symbols, rebind_weak_references(&object, scope, runtimes));
        if (known->fresh && runtime_count > 1)
            __atomic_store_n(&known->runtime, rebind_find_runtime(&object, scope, runtimes),
                             __ATOMIC_RELEASE);
        if (known->runtime)
            GUARD(host_own_runtime, rebind_to_runtime(&object, known->runtime, runtimes));
        loader_callbacks.on_object(&object);
    }
    scanned_subs = counters.subs;
    loader_generation++;
    if (first_scan && runtimes)
        last_initial = initial_objects_last();
    loader_last_initial_object = last_initial && !last_initial->l_next ? last_initial : NULL;
    scanned_changes = counters.adds + counters.subs;
    scanning = false;
    errno = saved_errno;
}

static int find_runtime(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct elf_object object;
    elf_open(&object, info);
    return !elf_is_regul(info->dlpi_phdr) && elf_defines(&object, "GOMP_parallel");
}

/* Before glibc 2.34, libpthread starts even before libc, which sets environ. */
static void announce_start(void)
{
    static bool announced;
    if (announced || !environ)
        return;
    announced = true;
    int saved_errno = errno;
    loader_callbacks.on_start(elf_each_object(find_runtime, NULL));
    errno = saved_errno;
}

/* Every object's start-up code calls this profiling hook, if anybody defines it, after the object has been
 * relocated and before its constructors run. Wrapping dlopen instead would change how it searches. */
EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    if (constructed)
        rescan();
    else
        announce_start();
}

__attribute__((constructor)) static void construct(void)
{
    GUARD(host_loader_error, regul_dl_error_find());
    regul_message_pin_output();
    announce_start();
    constructed = true;
    rescan();
}

/* dlsym runs an indirect function's resolver under the loader's lock, which there is no other way to take. */
static void do_nothing(void)
{
}

__attribute__((used)) static void (*rescan_as_resolver(void))(void)
{
    rescan();
    return do_nothing;
}

EXPORT void regul_private_rescan(void) __attribute__((ifunc("rescan_as_resolver")));

void loader_poll_slowly(void)
{
    struct counters counters;
    if (unchanged(&counters))
        return;
    REGUL_PRESERVE_DL_ERROR;
    (void)!dlsym(RTLD_DEFAULT, "regul_private_rescan");
}

struct runtime *loader_keep_loaded(struct runtime *runtime)
{
    if (!runtime || runtime->kept_loaded)
        return runtime;
    int saved_errno = errno;
    REGUL_PRESERVE_DL_ERROR;
    if (runtime->object.name[0])
        (void)!dlopen(runtime->object.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    pthread_mutex_lock(&tables_lock);
    for (int entry = 0; entry < ENTRY_COUNT; entry++)
        if (rebind_first_definer(runtimes, entry) == runtime)
            loader_definers[entry] = runtime;
    runtime->kept_loaded = true;
    if (runtime_count == 1 && runtime->after_regul)
        only_runtime = runtime;
    pthread_mutex_unlock(&tables_lock);
    errno = saved_errno;
    return runtime;
}

/* Which runtime the code within an object uses for an entry point. */
struct route {
    struct address_range code;
    enum entry entry;
    unsigned generation;
    struct runtime *runtime;
};

static struct route search_route(const void *code, enum entry entry)
{
    loader_poll();
    struct route route = {{(uintptr_t)code, (uintptr_t)code + 1}, entry, loader_generation, NULL};
    pthread_mutex_lock(&tables_lock);
    for (int i = 0; code && i < object_count; i++)
        if ((uintptr_t)code >= objects[i].start && (uintptr_t)code < objects[i].end) {
            route.code = (struct address_range){objects[i].start, objects[i].end};
            route.runtime = __atomic_load_n(&objects[i].runtime, __ATOMIC_ACQUIRE);
        }
    if (!route.runtime || !route.runtime->entries[entry])
        route.runtime = rebind_first_definer(runtimes, entry);
    pthread_mutex_unlock(&tables_lock);
    loader_keep_loaded(route.runtime);
    return route;
}

struct runtime *loader_find_definer(enum entry entry)
{
    return search_route(NULL, entry).runtime;
}

struct runtime *loader_runtime(const void *code, enum entry entry)
{
    struct runtime *only = atomic_load_explicit(&only_runtime, memory_order_acquire);
    if (only && only->entries[entry])
        return only;

    static _Thread_local struct route last;
    if ((uintptr_t)code < last.code.start || (uintptr_t)code >= last.code.end || last.entry != entry ||
        last.generation != loader_generation || !last.runtime)
        last = search_route(code, entry);
    return last.runtime;
}

struct runtime *loader_runtime_at(const void *address)
{
    loader_poll();
    pthread_mutex_lock(&tables_lock);
    struct runtime *runtime = runtimes;
    while (runtime && !elf_contains(&runtime->object, address))
        runtime = runtime->next;
    pthread_mutex_unlock(&tables_lock);
    return loader_keep_loaded(runtime);
}

void loader_after_fork(void)
{
    pthread_mutex_init(&tables_lock, NULL);
}
