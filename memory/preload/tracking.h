/* Decides which heap blocks are tracked, and logs them and their call stacks in the journal. Thread-safe. */
#pragma once

#include <stddef.h>

#include "libregul/base/util.h"
#include "memory/preload/bitmap.h"
#include "memory/preload/writer.h"

/* Tracking a block takes microseconds, so each call site has a quota of blocks for each power-of-two size. */
#define SMALL_BYTES 1024
#define SMALL_QUOTA 1024
#define MEDIUM_QUOTA 16384
#define LARGE_BYTES (256 << 10) /* larger blocks have no quota */
#define QUOTA_BITS 14

#define CALLER ((uintptr_t)__builtin_return_address(0))

extern atomic_ushort tracking_counts[1 << QUOTA_BITS];

/* Set by an allocating function that may call another, so that the block is not tracked twice. The next
 * allocation clears it, because an exception may keep the first function from doing so. */
extern _Thread_local bool tracking_skips_next;

/* Returns the current time if the next block is to be tracked, or else 0. Call it before allocating, since
 * calloc and realloc touch the block. A race between threads only lets a site exceed its quota slightly. */
static inline uint64_t tracking_start(uintptr_t caller, size_t size)
{
    if (tracking_skips_next) {
        tracking_skips_next = false;
        return 0;
    }
    uint64_t key = (uint64_t)caller * 64 + __builtin_clzll(size | 1);
    atomic_ushort *count = &tracking_counts[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - QUOTA_BITS)];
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

/* Tracks a block unless it is NULL, and returns it. time_ns is from tracking_start. */
void *tracking_add(void *block, size_t size, uintptr_t caller, uint64_t time_ns);

void tracking_log(enum journal_kind kind, const void *block);

/* Call this before freeing, since the allocator may at once give the address to another thread. Returns
 * whether the block was tracked. */
static inline bool tracking_remove(const void *block, enum journal_kind reason)
{
    bool tracked = bitmap_test_and_clear(block);
    if (tracked)
        tracking_log(reason, block);
    return tracked;
}
