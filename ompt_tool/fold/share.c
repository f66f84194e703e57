#include "ompt_tool/fold/share.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"

#define MONOTONIC_MODIFIER 0x80000000U

_Thread_local struct thread_self self;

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

void share_read_schedule(const struct runtime *runtime, struct loop *loop)
{
    unsigned kind = LOOP_STATIC;
    int chunk = 0;
    if (runtime)
        ((void (*)(unsigned *, int *))runtime->entries[ENTRY_omp_get_schedule])(&kind, &chunk);
    kind &= ~MONOTONIC_MODIFIER;
    bool known =
        kind >= LOOP_STATIC && kind <= LOOP_GUIDED; /* libgomp takes "auto" as static, and so may regul */
    loop->kind = known ? kind : LOOP_STATIC;
    loop->chunk = known ? MAX(chunk, 0) : 0;
}

void share_begin_loop(struct share *share, struct loop loop)
{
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
    uint64_t number = GUARD(carry_static_parts, share->number);
    uint64_t even = count / share->size, extra = count % share->size;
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
    /* The team's count is below this loop's first ticket if an earlier loop was cancelled. */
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
