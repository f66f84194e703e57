#include "memory/preload/tracking.h"

#include <unwind.h>

atomic_ushort tracking_counts[1 << QUOTA_BITS];
_Thread_local bool tracking_skips_next;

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
void *tracking_add(void *block, size_t size, uintptr_t caller, uint64_t time_ns)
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

void tracking_log(enum journal_kind kind, const void *block)
{
    writer_add(&(struct journal_event){.kind = kind, .start = (uintptr_t)block});
}
