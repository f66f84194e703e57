#include "ompt_tool/record/redirect.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "ompt_tool/loader/hook.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/mpi.h"
#include "ompt_tool/record/stack.h"
#include "ompt_tool/record/waits.h"

struct search {
    const char *name;
    void *address;
    int count;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct elf_object object;
    elf_open(&object, info);
    void *address = elf_lookup(&object, search->name, elf_hash(search->name));
    if (address && !search->count++)
        search->address = address;
    return 0;
}

/* Returns where a call leads, or NULL if that is not certain. dlsym misses the libraries that a plug-in has
 * loaded, so those are searched too. */
static void *find_target(const struct elf_object *object, const struct elf_reference *call)
{
    if (!call->call || !elf_contains(object, *call->slot))
        return *call->slot;
    const char *version = elf_version(object, call);
    void *target = dlsym(RTLD_DEFAULT, call->name);
    if (target && version && !elf_is_regul(target))
        target = dlvsym(RTLD_DEFAULT, call->name, version) == target ? target : NULL;
    else if (!target) {
        struct search search = {.name = call->name};
        elf_each_object(search_object, &search);
        target = search.count == 1 ? search.address : NULL;
    }
    dlerror();
    return target;
}

/* A program's own hooks are left to it. In a program that takes a function's address, the name leads to the
 * program's stub, and so back to the detour. */
static void *find_detour(const struct elf_object *object, const struct elf_reference *call)
{
    const struct record_detour *detour = record_detours;
    while (detour->name && strcmp(detour->name, call->name) != 0)
        detour++;
    struct elf_object definer;
    void *target = detour->name ? find_target(object, call) : NULL;
    if (!target || target == detour->function || !elf_find(&definer, hook_target(target)) ||
        !elf_defines(&definer, call->name))
        return NULL;
    if (!detour->target)
        return elf_is_libc(&definer) ? detour->function : NULL;
    if (!*detour->target)
        *detour->target = target;
    return *detour->target == target ? detour->function : NULL;
}

/* MPI's Fortran bindings and other PMPI tools reach the C functions by the second name, so both are
 * wrapped. */
static void *find_wrapper(const struct elf_object *object, const struct elf_reference *call)
{
    const char *name = call->name + (call->name[0] == 'P');
    if (strncmp(name, "MPI_", 4) != 0)
        return NULL;
    struct search search = {.name = call->name};
    void *target = find_target(object, call);
    if (elf_contains(object, target)) {
        elf_each_object(search_object, &search);
        target = search.address;
    }
    struct elf_object library;
    bool plain = target && elf_find(&library, target) && elf_defines(&library, "PMPI_Init") &&
                 elf_defines(&library, call->name);
    return plain ? record_mpi_wrapper(&library, name + 4) : NULL;
}

void record_redirect(const struct elf_object *object)
{
    static bool prepared;
    if (!record_configure())
        return;
    SYSTEM_CALLS_OR_RETURN();
    if (!prepared) {
        record_on = pthread_atfork(NULL, NULL, record_thread_after_fork) == 0;
        record_stack_prepare();
    }
    prepared = true;
    bool runtime = elf_defines(object, "GOMP_parallel") && object->name[0];
    bool mpi = elf_defines(object, "PMPI_Init") || elf_defines(object, "regul_mpi_attach");
    for (struct elf_cursor cursor = {0}; !runtime && elf_next_reference(object, &cursor);) {
        const struct elf_reference *call = &cursor.reference;
        if (call->symbol->st_shndx != SHN_UNDEF || !call->name[0])
            continue;
        void *detour = strchr("MP", call->name[0]) ? (mpi ? NULL : find_wrapper(object, call))
                                                   : find_detour(object, call);
        if (detour)
            elf_rebind(object, call->slot, detour);
    }
}
