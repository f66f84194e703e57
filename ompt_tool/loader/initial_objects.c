#include "ompt_tool/loader/initial_objects.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

static bool needs(const struct link_map *object, const char *name)
{
    uintptr_t strings = 0;
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr + (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0);
    for (const Elf64_Dyn *entry = object->l_ld; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp((const char *)strings + entry->d_un.d_val, name) == 0)
            return true;
    return false;
}

static bool needed_earlier(const struct link_map *object)
{
    const char *name = basename(object->l_name);
    for (const struct link_map *earlier = object->l_prev; earlier; earlier = earlier->l_prev)
        if (needs(earlier, name) || needs(earlier, object->l_name))
            return true;
    return false;
}

/* The loader itself comes after all that was preloaded. Beyond it, what no earlier object needs was opened
 * by dlopen. */
const struct link_map *initial_objects_last(void)
{
    Dl_info unused;
    struct link_map *object = NULL;
    uintptr_t loader = getauxval(AT_BASE);
    if (!loader || !dladdr1((const void *)initial_objects_last, &unused, (void **)&object, RTLD_DL_LINKMAP))
        return NULL;
    while (object && object->l_addr != loader)
        object = object->l_next;
    for (; object && object->l_next; object = object->l_next)
        if (!needed_earlier(object->l_next))
            return NULL;
    return object;
}
