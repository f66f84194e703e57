#include "ompt_tool/control/callers.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "libregul/base/util.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/threads.h"

#define MAX_FRAMES 32
#define MAIN_STACK_GAP (128 << 20) /* the kernel maps nothing else this near the main stack's top */

struct unwinding {
    struct {
        const char *object;
        uint32_t offset;
    } callers[REGUL_STATS_CALLERS];
    int count, frames;
};

/* The unwinder is a private, static copy of libgcc's: opening libgcc_s could wait for the loader's lock, or
 * take the place of a newer copy that the program loads later. It finds its tables through this function.
 * glibc's own would keep the library from loading on glibc 2.34. */
#if __GLIBC_PREREQ(2, 35)
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("hidden"))) int _dl_find_object(void *address, struct dl_find_object *result)
{
    struct elf_object object;
    if (!elf_find(&object, address))
        return -1;
    *result =
        (struct dl_find_object){.dlfo_map_start = (void *)object.start, .dlfo_map_end = (void *)object.end};
    for (int i = 0; i < object.header_count; i++)
        if (object.headers[i].p_type == PT_GNU_EH_FRAME)
            result->dlfo_eh_frame = (void *)(object.base + object.headers[i].p_vaddr);
    return 0;
}
#endif

char *callers_object_path(const char *name)
{
    bool by_loader = !getauxval(AT_BASE); /* ld.so was run as the command, and is the executable */
    char *path = realpath(name[0]     ? name
                          : by_loader ? (const char *)getauxval(AT_EXECFN)
                                      : "/proc/self/exe",
                          NULL);
    return path ? path : strdup(name[0] ? name : (const char *)getauxval(AT_EXECFN));
}

/* A coroutine's stack may end in a made-up return address, which the unwinder would read from. */
static bool on_own_stack(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (getauxval(AT_RANDOM) - here < MAIN_STACK_GAP)
        return true;
    void *bottom;
    size_t size = thread_stack(pthread_self(), &bottom);
    return here - (uintptr_t)bottom < size;
}

static bool is_named(const struct elf_object *object, const char *pattern)
{
    return fnmatch(pattern, basename(object->name), 0) == 0;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct unwinding *unwinding = argument;
    const char *call = (const char *)_Unwind_GetIP(context) - 1;
    struct elf_object object;
    if (!elf_find(&object, call) || is_named(&object, "libc.so*") || is_named(&object, "ld-linux*"))
        return _URC_END_OF_STACK;
    uintptr_t offset = (uintptr_t)call - object.base;
    if (!elf_is_regul(call) && !is_named(&object, "lib[gi]omp*") && !is_named(&object, "libomp[.-]*") &&
        offset <= UINT32_MAX) {
        unwinding->callers[unwinding->count].object = object.name;
        unwinding->callers[unwinding->count++].offset = offset;
    }
    bool more = unwinding->count < REGUL_STATS_CALLERS && ++unwinding->frames < MAX_FRAMES;
    return more ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The caller holds process_lock. */
static uint32_t add_object(const char *name)
{
    if (name[0] == '/')
        return regul_stats_add_object(name);
    char *path = callers_object_path(name);
    uint32_t link = path ? regul_stats_add_object(path) : 0;
    free(path);
    return link;
}

void callers_note(struct regul_region_stats *entry)
{
    struct unwinding unwinding = {0};
    if (!regul_stats_is_file() || !on_own_stack())
        return;
    _Unwind_Backtrace(take_frame, &unwinding);
    pthread_mutex_lock(&process_lock);
    for (int i = 0; i < unwinding.count; i++) {
        const char *object = unwinding.callers[i].object;
        bool same = i > 0 && object == unwinding.callers[i - 1].object;
        entry->callers[i].offset = unwinding.callers[i].offset;
        entry->callers[i].object = same ? entry->callers[i - 1].object : add_object(object);
    }
    pthread_mutex_unlock(&process_lock);
}
