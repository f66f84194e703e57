#include "ompt_tool/record/redirect.h"

#include <pthread.h>
#include <string.h>

#include "ompt_tool/loader/call_target.h"
#include "ompt_tool/loader/hook.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/stack.h"
#include "ompt_tool/record/waits.h"

/* A program's own hooks are left to it. In a program that takes a function's address, the name leads to the
 * program's stub, and so back to the detour. */
static void *find_detour(const struct elf_object *object, const struct elf_reference *call)
{
    const struct record_detour *detour = record_detours;
    while (detour->name && strcmp(detour->name, call->name) != 0)
        detour++;
    struct elf_object definer;
    void *target = detour->name ? call_target(object, call) : NULL;
    if (!target || target == detour->function || !elf_find(&definer, hook_target(target)) ||
        !elf_defines(&definer, call->name))
        return NULL;
    if (!detour->target)
        return elf_is_libc(&definer) ? detour->function : NULL;
    if (!*detour->target)
        *detour->target = target;
    return *detour->target == target ? detour->function : NULL;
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
    for (struct elf_cursor cursor = {0}; !runtime && elf_next_reference(object, &cursor);) {
        const struct elf_reference *call = &cursor.reference;
        if (call->symbol->st_shndx != SHN_UNDEF || !call->name[0])
            continue;
        void *detour = find_detour(object, call);
        if (detour)
            elf_rebind(object, call->slot, detour);
    }
}
