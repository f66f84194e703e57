#include "ompt_tool/fold/share.h"

#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/team.h"

#define MONOTONIC_MODIFIER 0x80000000U

void share_push(struct share *share)
{
    struct share *outer = self.share;
    *share =
        (struct share){.size = 1, .level = 1, .dynamic = -1, .outer = outer, .tickets = &share->own_tickets};
    if (outer) {
        share->level = outer->level + 1;
        share->max_threads = outer->max_threads;
        share->dynamic = outer->dynamic;
        share->team = outer->team;
        share->slot = outer->slot;
        share->runtime = outer->runtime;
    }
    self.share = share;
}

struct share *share_pop(void)
{
    struct share *share = self.share;
    if (share->joined)
        RUNTIME_CALL(share->runtime, GOMP_parallel_end);
    self.share = share->outer;
    return share;
}

void share_barrier(struct share *share)
{
    if (share->size > 1 && (share->joined || !carry_barrier(share->team, share->number))) {
        home_join(share, NULL); /* the runtime may run tasks here */
        RUNTIME_CALL(share->runtime, GOMP_barrier);
    }
}

/* The runtime's record of an idle worker points to a task that has ended. The master's is whole. */
static void *become_master(const struct share *share)
{
    void *own = cpu_thread_pointer();
    cpu_set_thread_pointer(share->team->slots[0]->thread_pointer);
    return own;
}

/* Returns whether the master was still outside any real region while its record was read. */
static bool leave_master(const struct share *share, void *own)
{
    cpu_set_thread_pointer(own);
    atomic_thread_fence(memory_order_acquire); /* the reads of the record come before that of the flag */
    return !atomic_load_explicit(&share->team->carry.going_home, memory_order_relaxed);
}

bool share_ask(const struct share *share, enum entry entry, int *answer)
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
bool share_nests_inactive(const struct share *share)
{
    int levels = 1, nested = 1;
    if (!share_ask(share, ENTRY_omp_get_max_active_levels, &levels))
        return false;
    return levels <= 1 || (share->runtime->kind == REGUL_LIBGOMP &&
                           share_ask(share, ENTRY_omp_get_nested, &nested) && !nested);
}

void share_read_schedule(const struct runtime *runtime, struct loop *loop)
{
    unsigned kind = LOOP_STATIC;
    int chunk = 0;
    if (runtime)
        ((void (*)(unsigned *, int *))runtime->entries[ENTRY_omp_get_schedule])(&kind, &chunk);
    kind &= ~MONOTONIC_MODIFIER;
    bool known =
        kind >= LOOP_STATIC && kind <= LOOP_GUIDED; /* "auto" is static in libgomp, and free otherwise */
    loop->kind = known ? kind : LOOP_STATIC;
    loop->chunk = known ? MAX(chunk, 0) : 0;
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

void share_begin_loop(struct share *share, struct loop loop)
{
    if (loop.kind == LOOP_RUNTIME)
        find_schedule(share, &loop);
    share->in_loop = true;
    share->rounds = 0;
    if (loop.kind != LOOP_STATIC) {
        loop.chunk = MAX(loop.chunk, 1);
        share->first_ticket = share->next_first_ticket;
        share->next_first_ticket += loop.count;
    }
    share->loop = loop;
}

/* Programs rely on which thread gets which part, so this divides as both runtimes do. */
void share_even_part(const struct share *share, uint64_t count, uint64_t *first, uint64_t *last)
{
    uint64_t number = share->number, even = count / share->size, extra = count % share->size;
    *first = number * even + MIN(number, extra);
    *last = *first + even + (number < extra);
}

static bool next_static_chunk(struct share *share, uint64_t *first, uint64_t *last)
{
    uint64_t count = share->loop.count, chunk = share->loop.chunk, round = share->rounds++;
    uint64_t number = share->number, size = share->size;
    if (chunk == 0) {
        share_even_part(share, count, first, last);
        return round == 0 && *first < *last;
    }
    if (__builtin_mul_overflow(round * size + number, chunk, first) || *first >= count)
        return false;
    *last = *first + MIN(chunk, count - *first);
    return true;
}

bool share_next_chunk(struct share *share, uint64_t *first, uint64_t *last)
{
    const struct loop *loop = &share->loop;
    if (loop->kind == LOOP_STATIC)
        return next_static_chunk(share, first, last);
    /* The count is behind this loop if an earlier one was cancelled. */
    uint64_t ticket = atomic_load_explicit(share->tickets, memory_order_relaxed), length;
    do {
        *first = MAX(ticket, share->first_ticket) - share->first_ticket;
        if (*first >= loop->count)
            return false;
        uint64_t left = loop->count - *first;
        length = loop->kind == LOOP_GUIDED ? MAX(loop->chunk, (left - 1) / share->size + 1) : loop->chunk;
        length = MIN(length, left);
    } while (!atomic_compare_exchange_weak_explicit(share->tickets, &ticket,
                                                    share->first_ticket + *first + length,
                                                    memory_order_relaxed, memory_order_relaxed));
    *last = *first + length;
    return true;
}

bool share_take_single(struct share *share)
{
    uint64_t own = share->next_first_ticket++;
    uint64_t ticket = atomic_load_explicit(share->tickets, memory_order_relaxed);
    while (ticket <= own)
        if (atomic_compare_exchange_weak_explicit(share->tickets, &ticket, own + 1, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    return false;
}

struct share *share_sibling(struct share *share, int number)
{
    return share->size > 1 ? &share->team->slots[number]->fiber.share : share;
}

void *share_broadcast(struct share *share, bool offers, void *pointer)
{
    struct share *first = share_sibling(share, 0);
    if (offers)
        first->offer = pointer;
    share_barrier(share);
    return first->offer;
}
