/* Interposes the program's allocator, and logs heap blocks and their call stacks in the journal. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unwind.h>

#include "libregul/base/util.h"
#include "memory/preload/bitmap.h"
#include "memory/preload/writer.h"

/* Tracking a block takes microseconds, so each call site has a quota of blocks for each power-of-two size. */
#define SMALL_BYTES 1024
#define SMALL_QUOTA 1024
#define MEDIUM_QUOTA 16384
#define LARGE_BYTES (256 << 10) /* larger blocks have no quota */
#define QUOTA_BITS 14

#define ALLOCATOR(X)                                                                                         \
    X(malloc) X(calloc) X(realloc) X(aligned_alloc) X(memalign) X(posix_memalign) X(valloc) X(free)
#define CALLER ((uintptr_t)__builtin_return_address(0))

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

/* Returns the current time if the next block is to be tracked, or else 0. Call it before allocating, since
 * calloc and realloc touch the block. A race between threads only lets a site exceed its quota slightly. */
static inline uint64_t start_tracking(uintptr_t caller, size_t size)
{
    static atomic_ushort counts[1 << QUOTA_BITS];
    uint64_t key = (uint64_t)caller * 64 + __builtin_clzll(size | 1);
    atomic_ushort *count = &counts[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - QUOTA_BITS)];
    unsigned used = atomic_load_explicit(count, memory_order_relaxed);
    unsigned quota = size < SMALL_BYTES ? SMALL_QUOTA : MEDIUM_QUOTA;
    if ((used >= quota && size < LARGE_BYTES) || !size || writer_busy || !writer_journal())
        return 0;
    if (size < LARGE_BYTES) {
        atomic_store_explicit(count, used + 1, memory_order_relaxed);
        if (used + 1 == quota)
            writer_journal()->sites_over_quota++;
    }
    return regul_now_ns();
}

struct walk {
    uint64_t *frames;
    int count; /* 0 until the caller's frame is reached */
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (walk->count || address == walk->frames[0])
        walk->frames[walk->count++] = address;
    return walk->count == JOURNAL_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* The unwinder is linked statically, since the program's own may be calling malloc while it holds its
 * lock. */
__attribute__((noinline)) static void *track(void *block, size_t size, uintptr_t caller, uint64_t time_ns)
{
    if (!block || !bitmap_set(block))
        return block;
    struct journal_event event = {.kind = JOURNAL_BLOCK,
                                  .time_ns = time_ns,
                                  .start = (uintptr_t)block,
                                  .length = size,
                                  .frames = {caller}};
    writer_busy = true;
    _Unwind_Backtrace(add_frame, &(struct walk){.frames = event.frames});
    writer_busy = false;
    writer_add(&event);
    return block;
}

__attribute__((noinline)) static void log_free(const void *block)
{
    writer_add(&(struct journal_event){.kind = JOURNAL_FREE, .start = (uintptr_t)block});
}

/* Call this before freeing, since the allocator may at once give the address to another thread. */
static inline void untrack(const void *block)
{
    if (bitmap_test_and_clear(block))
        log_free(block);
}

#define ALLOCATE(size, call)                                                                                 \
    if (!has_allocator())                                                                                    \
        return NULL;                                                                                         \
    uint64_t time_ns = start_tracking(CALLER, size);                                                         \
    return time_ns ? track(next.call, size, CALLER, time_ns) : next.call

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
    untrack(block);
    ALLOCATE(size, realloc(block, size));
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
    uint64_t time_ns = start_tracking(CALLER, size);
    int code = next.posix_memalign(block, alignment, size);
    if (time_ns && !code)
        track(*block, size, CALLER, time_ns);
    return code;
}

EXPORTED void free(void *block)
{
    untrack(block);
    if (has_allocator())
        next.free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
