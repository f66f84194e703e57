#include "ompt_tool/loader/call_target.h"

#include <dlfcn.h>
#include <stddef.h>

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

/* dlsym misses the libraries that a plug-in has loaded, so those are searched too. */
void *call_target(const struct elf_object *object, const struct elf_reference *call)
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

void *call_target_first(const char *name)
{
    struct search search = {.name = name};
    elf_each_object(search_object, &search);
    return search.address;
}
