#include "ompt_tool/fold/serve.h"

#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/fold/home.h"

void serve_barrier(struct share *share)
{
    if (share->size > 1 && (share->joined || !carry_barrier(share->team, share->number))) {
        home_join(share, NULL); /* the runtime may run tasks here */
        RUNTIME_CALL(share->runtime, GOMP_barrier);
    }
}

/* The runtime's state for an idle worker points to a task that has ended, so queries use the master's thread
 * pointer. */
static void *become_master(const struct share *share)
{
    void *own = cpu_thread_pointer();
    cpu_set_thread_pointer(share->team->pool.slots[0]->thread_pointer);
    return own;
}

/* Returns whether the master was still outside any real region while its state was read. */
static bool leave_master(const struct share *share, void *own)
{
    cpu_set_thread_pointer(own);
    atomic_thread_fence(memory_order_acquire); /* the reads of that state come before that of the flag */
    return !atomic_load_explicit(&share->team->carry.going_home, memory_order_relaxed);
}

bool serve_ask_master(const struct share *share, enum entry entry, int *answer)
{
    int (*query)(void) = share->runtime ? share->runtime->entries[entry] : NULL;
    if (!query)
        return !share->joined;
    if (share->team->carry.going_home)
        return false;
    void *own = become_master(share);
    *answer = query();
    return leave_master(share, own);
}

/* Before GCC 11, libgomp has a switch for nesting besides the number of levels. */
bool serve_nests_inactive(const struct share *share)
{
    int levels = 1, nested = 1;
    if (!serve_ask_master(share, ENTRY_omp_get_max_active_levels, &levels))
        return false;
    return levels <= 1 || (share->runtime->kind == REGUL_LIBGOMP &&
                           serve_ask_master(share, ENTRY_omp_get_nested, &nested) && !nested);
}

static void find_schedule(struct share *share, struct loop *loop)
{
    if (share->team && !share->team->carry.going_home) {
        void *own = become_master(share);
        share_read_schedule(share->runtime, loop);
        if (leave_master(share, own))
            return;
    }
    share_read_schedule(home_join(share, NULL) ? share->runtime : NULL, loop);
}

void serve_begin_loop(struct share *share, struct loop loop)
{
    if (loop.kind == LOOP_RUNTIME)
        find_schedule(share, &loop);
    share_begin_loop(share, loop);
}

struct share *serve_sibling(struct share *share, int number)
{
    return share->size > 1 ? &share->team->pool.slots[number]->fiber.share : share;
}

void *serve_broadcast(struct share *share, bool is_source, void *pointer)
{
    struct share *first = serve_sibling(share, 0);
    if (is_source)
        first->broadcast = pointer;
    serve_barrier(share);
    return first->broadcast;
}
