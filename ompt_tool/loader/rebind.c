#include "ompt_tool/loader/rebind.h"

#include <dlfcn.h>
#include <stddef.h>

#include "ompt_tool/loader/hook.h"

struct runtime *rebind_first_definer(struct runtime *runtimes, enum entry entry)
{
    while (runtimes && !(runtimes->after_regul && runtimes->entries[entry]))
        runtimes = runtimes->next;
    return runtimes;
}

/* Not a tail call: RTLD_NEXT goes by the return address. */
static void *search(void *handle, const char *name, const char *version)
{
    void *address = version ? dlvsym(handle, name, version) : dlsym(handle, name);
    if (!address)
        dlerror();
    address = hook_target(address);
    return elf_is_regul(address) ? NULL : address;
}

static bool is_wrapper(void *address)
{
    return elf_is_regul(hook_target(address));
}

static void *next_definition(const struct elf_object *object, const struct elf_reference *reference)
{
    return search(RTLD_NEXT, reference->name, elf_version(object, reference));
}

/* The loader searches the global objects, and then all that the same dlopen needed. */
static void *resolve(const struct elf_object *object, const struct elf_reference *reference,
                     const char *scope)
{
    void *address = next_definition(object, reference);
    void *handle = !address && scope && *scope ? dlopen(scope, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) {
        address = search(handle, reference->name, elf_version(object, reference));
        dlclose(handle);
    }
    return address;
}

void rebind_weak_references(const struct elf_object *object, const char *scope, struct runtime *runtimes)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor) && !cursor.in_calls;) {
        const struct elf_reference *reference = &cursor.reference;
        if (is_wrapper(*reference->slot) && ELF64_ST_BIND(reference->symbol->st_info) == STB_WEAK &&
            reference->symbol->st_shndx == SHN_UNDEF && entry_find(reference->name) >= 0 &&
            !(runtimes && resolve(object, reference, scope)))
            elf_rebind(object, reference->slot, NULL);
    }
}

struct runtime *rebind_find_runtime(const struct elf_object *object, const char *scope,
                                    struct runtime *runtimes)
{
    struct elf_reference best = {0};
    int best_entry = ENTRY_COUNT; /* region starters come first */
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        int entry = entry_find(cursor.reference.name);
        if (entry >= 0 && entry < best_entry) {
            best_entry = entry;
            best = cursor.reference;
        }
    }
    void *address = best.name ? resolve(object, &best, scope) : NULL;
    while (runtimes && !elf_contains(&runtimes->object, address))
        runtimes = runtimes->next;
    return runtimes;
}

void rebind_to_runtime(const struct elf_object *object, const struct runtime *own, struct runtime *runtimes)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        int entry = entry_find(reference->name);
        if (entry < 0 || !own->entries[entry] || rebind_first_definer(runtimes, entry) == own)
            continue;
        /* Routed entries find their runtime from the region's code. That fails when a runtime calls its own.
         */
        if (entry < ROUTED_COUNT && !elf_contains(&own->object, reference->slot))
            continue;
        if (is_wrapper(*reference->slot) || (reference->call && elf_contains(object, *reference->slot)))
            elf_rebind(object, reference->slot,
                       elf_contains(&own->object, reference->slot)
                           ? own->entries[entry]
                           : elf_lookup(&own->object, reference->name, elf_hash(reference->name)));
    }
}
