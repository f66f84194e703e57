#include "ompt_tool/loader/hook.h"

#include <stddef.h>
#include <stdint.h>

#include "ompt_tool/arch/hook_stubs.h"

static struct hook hooks[HOOK_COUNT];
static unsigned first_free, used_end;

void *hook_dispatch(unsigned index)
{
    return hooks[index].enter(&hooks[index]);
}

void *hook_create(struct hook hook)
{
    while (first_free < used_end && hooks[first_free].enter)
        first_free++;
    if (first_free == HOOK_COUNT)
        return NULL;
    used_end += first_free == used_end;
    hooks[first_free] = hook;
    return hook_stubs[first_free];
}

void hook_release(const struct runtime *runtime)
{
    for (unsigned i = 0; i < used_end; i++)
        if (hooks[i].runtime == runtime)
            hooks[i] = (struct hook){0};
    first_free = 0;
}

void *hook_target(void *address)
{
    size_t index = ((uintptr_t)address - (uintptr_t)hook_stubs) / HOOK_STUB_BYTES;
    return index < HOOK_COUNT ? hooks[index].target : address;
}
