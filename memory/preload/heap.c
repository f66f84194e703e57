/* Interposes malloc and the related functions of the program's allocator. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "memory/preload/tracking.h"

#define ALLOCATOR(X)                                                                                         \
    X(malloc) X(calloc) X(realloc) X(aligned_alloc) X(memalign) X(posix_memalign) X(valloc) X(free)

#define DECLARE(name) __typeof__(name) *_Atomic name; // NOLINT(bugprone-macro-parentheses)
static struct {
    ALLOCATOR(DECLARE)
} next;

/* dlsym may call malloc. That nested call returns NULL, which dlsym tolerates. */
__attribute__((cold)) static bool find_allocator(void)
{
    static _Thread_local volatile bool searching;
    if (searching)
        return false;
    searching = true;
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
    ALLOCATOR(FIND)
    searching = false;
    return true;
}

static bool has_allocator(void)
{
    return next.free || find_allocator();
}

#define ALLOCATE(size, call)                                                                                 \
    if (!has_allocator())                                                                                    \
        return NULL;                                                                                         \
    uint64_t time_ns = tracking_start(CALLER, size);                                                         \
    return time_ns ? tracking_add(next.call, size, CALLER, time_ns) : next.call

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
EXPORTED void *malloc(size_t size)
{
    ALLOCATE(size, malloc(size));
}

EXPORTED void *calloc(size_t count, size_t size)
{
    ALLOCATE(count * size, calloc(count, size));
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!has_allocator())
        return NULL;
    bool was_tracked = tracking_remove(block, JOURNAL_RESIZING);
    uint64_t time_ns = tracking_start(CALLER, size);
    void *resized = next.realloc(block, size);
    /* With a size of 0, NULL means that the block was freed. */
    if (!resized && size && was_tracked && bitmap_set(block))
        tracking_log(JOURNAL_RESIZE_FAILED, block);
    return time_ns ? tracking_add(resized, size, CALLER, time_ns) : resized;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(size, aligned_alloc(alignment, size));
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(size, memalign(alignment, size));
}

EXPORTED void *valloc(size_t size)
{
    ALLOCATE(size, valloc(size));
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!has_allocator())
        return ENOMEM;
    uint64_t time_ns = tracking_start(CALLER, size);
    int code = next.posix_memalign(block, alignment, size);
    if (time_ns && !code)
        tracking_add(*block, size, CALLER, time_ns);
    return code;
}

EXPORTED void free(void *block)
{
    tracking_remove(block, JOURNAL_FREE);
    if (has_allocator())
        next.free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
