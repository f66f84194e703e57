/* Lets the static unwinder find its tables with every glibc since 2.28. Depending on the age of libgcc, it
 * calls _dl_find_object of glibc 2.35, or dl_iterate_phdr. The linker sends both here. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *context);

/* dl_iterate_phdr holds a lock that a forked child would inherit, and the child's malloc would wait for it.
 */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_INITIALIZER;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
int __real_dl_iterate_phdr(object_visitor *visit, void *context);
int __wrap_dl_iterate_phdr(object_visitor *visit, void *context);

int __wrap_dl_iterate_phdr(object_visitor *visit, void *context)
{
    bool locked = pthread_rwlock_rdlock(&fork_lock) == 0; /* this fails on the thread that is forking */
    int result = __real_dl_iterate_phdr(visit, context);
    if (locked)
        pthread_rwlock_unlock(&fork_lock);
    return result;
}

#if __GLIBC_PREREQ(2, 35)
static __typeof__(_dl_find_object) *_Atomic find_without_lock;

struct search {
    uintptr_t address;
    struct dl_find_object *result;
};

static int take_if_it_holds_address(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    struct dl_find_object found = {0};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        uintptr_t start = info->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_EH_FRAME) {
            found.dlfo_eh_frame = (void *)start;
        } else if (part->p_type == PT_LOAD && search->address - start < part->p_memsz) {
            found.dlfo_map_start = (void *)start;
            found.dlfo_map_end = (void *)(start + part->p_memsz);
        }
    }
    *search->result = found;
    return found.dlfo_map_end != NULL;
}

__attribute__((visibility("hidden"))) int _dl_find_object(void *address, struct dl_find_object *result)
{
    if (find_without_lock)
        return find_without_lock(address, result);
    struct search search = {(uintptr_t)address, result};
    return __wrap_dl_iterate_phdr(take_if_it_holds_address, &search) ? 0 : -1;
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_lock);
}

static void after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
    pthread_rwlock_init(&fork_lock, NULL);
}

__attribute__((constructor)) static void prepare_unwinder(void)
{
#if __GLIBC_PREREQ(2, 35)
    find_without_lock = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (find_without_lock)
        return;
    dlerror();
#endif
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
